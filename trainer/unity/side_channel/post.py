"""Carries messages between the user's side channels and any number of games."""

import threading
from collections.abc import Iterable, Sequence
from uuid import UUID

from communicator.unity.side_channels import Mailbox, frame
from trainer.errors import TrainerError
from trainer.unity.side_channel.incoming_message import IncomingMessage
from trainer.unity.side_channel.side_channel import SideChannel


class Post:
    def __init__(self, channels: Sequence[SideChannel]) -> None:
        self._channels = {channel.channel_id: channel for channel in channels}
        if len(self._channels) < len(channels):
            raise TrainerError("Two side channels have the same id. Give each its own UUID.")
        self._unsent: list[list[bytes]] = []  # for each game
        self._lock = threading.Lock()  # so that a channel need not be written for threads

    def new_mailbox(self) -> Mailbox:
        self._unsent.append([])
        game = len(self._unsent) - 1
        return Mailbox(self._channels.__contains__, self._deliver, lambda: self._take_outgoing(game))

    def _deliver(self, messages: Iterable[tuple[UUID, bytes]]) -> None:
        with self._lock:
            for channel, payload in messages:
                self._channels[channel].on_message_received(IncomingMessage(payload))

    def _take_outgoing(self, game: int) -> bytes:
        with self._lock:
            for channel_id, channel in self._channels.items():
                count = len(channel.message_queue)  # another thread may be adding to it
                framed = [frame(channel_id, bytes(payload)) for payload in channel.message_queue[:count]]
                del channel.message_queue[:count]
                for unsent in self._unsent:
                    unsent += framed
            messages, self._unsent[game] = self._unsent[game], []
        return b"".join(messages)
