"""Side channels, under the module and class names of mlagents_envs."""

from trainer.unity.side_channel.incoming_message import IncomingMessage
from trainer.unity.side_channel.outgoing_message import OutgoingMessage
from trainer.unity.side_channel.side_channel import SideChannel

__all__ = ["IncomingMessage", "OutgoingMessage", "SideChannel"]
