"""How much a game may send. Each is far above what real games bring; docs/reliability.md lists them."""

from communicator.errors import MessageRefused

MESSAGE_BYTES = 2**30  # on the wire, and again for each behavior's observations once decoded
RECORDS = 100_000  # of one team in one message
TEAMS = 1024  # of all behaviors in one game
BEHAVIORS = 100
NAME_BYTES = 200
SENSORS = 1024
IMAGE_SIDE = 4096
IMAGE_CHANNELS = 1024
SENSOR_VALUES = 2**26
ACTIONS = 2**16  # continuous ones, plus the sizes of all branches
SIDE_MESSAGES = 100_000  # in one message
STAT_NAMES = 10_000
DEMO_BYTES = 2**33  # of one file's pictures, once decoded


class LimitExceeded(MessageRefused):
    def __init__(self, finding: str, advice: str) -> None:
        super().__init__(f"The game sent {finding}. {advice}")
        self.finding = finding


def require(amount: int, limit: int, what: str, advice: str) -> None:
    if amount > limit:
        raise LimitExceeded(f"{amount:,} {what}, where the limit is {limit:,}", advice)
