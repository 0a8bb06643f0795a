"""Settings that change over a run."""

from trainer.config.behavior import Schedule


def scheduled(schedule: Schedule, initial: float, floor: float, share_done: float) -> float:
    """A linear schedule falls to `floor` at max_steps. A value that starts below the floor stays put."""
    if schedule == "constant" or initial <= floor:
        return initial
    return floor + (initial - floor) * max(0.0, 1 - share_done)
