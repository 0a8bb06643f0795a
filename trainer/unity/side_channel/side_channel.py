"""The base of a user's own side channel."""

from abc import ABC, abstractmethod
from uuid import UUID

from communicator.unity import side_channels
from trainer.unity.side_channel.incoming_message import IncomingMessage
from trainer.unity.side_channel.outgoing_message import OutgoingMessage

__all__ = ["IncomingMessage", "OutgoingMessage", "SideChannel"]


class SideChannel(ABC):
    def __init__(self, channel_id: UUID) -> None:
        self.channel_id = channel_id
        self.message_queue: list[bytes] = []

    @abstractmethod
    def on_message_received(self, msg: IncomingMessage) -> None:
        """Called on the game's thread, while that game waits."""

    def queue_message_to_send(self, msg: OutgoingMessage) -> None:
        """It goes to every game, with the next actions."""
        self.message_queue.append(bytes(msg.buffer))

    def _queue_framed(self, messages: bytes) -> None:
        self.message_queue += [payload for _, payload in side_channels.unframe(messages)]
