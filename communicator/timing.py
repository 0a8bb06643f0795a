"""How long an action kept a game waiting, as statistics."""

from communicator.game import Aggregation, Stat

LATENCY, LATE = "Real Time/Action Latency", "Real Time/Late Steps"
FRAME_SECONDS = 1 / 30  # for a game that has not said what its rate is


def timing_stats(seconds: float, frame_seconds: float = FRAME_SECONDS) -> list[Stat]:
    return [
        Stat(LATENCY, 1000 * seconds, Aggregation.HISTOGRAM),
        Stat(LATE, float(seconds > frame_seconds), Aggregation.AVERAGE),
    ]
