"""What the first steps of a behavior show about its episodes and rewards."""

from communicator.game import Steps
from trainer.collect.episodes import Tracked
from trainer.config.automatic import Play

_STEPS_SURVEYED = 100_000


class Survey:
    def __init__(self) -> None:
        self._step_count = self._time_limit = 0
        self._rewards: set[float] = set()
        self._has_true_ending = False

    def add(self, steps: Steps, tracked: Tracked) -> None:
        if self._step_count >= _STEPS_SURVEYED:
            return
        rewards = (steps.rewards + steps.group_rewards)[tracked.positions > 0].tolist()
        self._step_count += len(rewards)
        self._rewards.update(rewards)
        for episode in tracked.completed:
            self._has_true_ending |= not episode.interrupted
            self._time_limit = max(self._time_limit, episode.length * episode.interrupted)

    def play(self) -> Play:
        # A steady reward is still something to learn from, if the agent can make its episodes last or end.
        pays_for_length = self._has_true_ending and self._rewards != {0}
        return Play(
            steps=self._step_count,
            time_limit=self._time_limit or None,
            has_no_lead=len(self._rewards) == 1 and not pays_for_length,
            is_graded_throughout=2 * len(self._rewards) > self._step_count > 1 and not self._has_true_ending,
        )
