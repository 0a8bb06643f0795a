"""What can go wrong with a game."""


class GameError(Exception):
    """A game cannot go on. The message names the cause and the next step."""


class MessageRefused(GameError):
    """What one game sent cannot be used. That costs its connection, and not the run."""


class PortInUse(GameError):
    pass
