"""The one exception that reaches users as a message, without a traceback."""


class TrainerError(Exception):
    """Its text names the cause and the next step."""
