"""What the first steps of a behavior show about its episodes and rewards."""

from communicator.game import Steps
from trainer.collect.episodes import Tracked
from trainer.config.automatic import Play

STEPS_SURVEYED = 100_000
_LONG_ENOUGH = 150  # decisions of an episode that has not ended


class Survey:
    def __init__(self) -> None:
        self._step_count = self._time_limit = self._longest = 0
        self._rewards: set[float] = set()
        self._has_true_ending = self.is_closed = False

    def add(self, steps: Steps, tracked: Tracked) -> None:
        if self.is_closed or self._step_count >= STEPS_SURVEYED:
            return
        rewards = (steps.rewards + steps.group_rewards)[tracked.positions > 0].tolist()
        self._step_count += len(rewards)
        self._rewards.update(rewards)
        self._longest = max(self._longest, int(tracked.positions.max()))
        for episode in tracked.completed:
            self._has_true_ending |= not episode.interrupted
            self._time_limit = max(self._time_limit, episode.length * episode.interrupted)

    @property
    def is_conclusive(self) -> bool:
        """Many agents fill a buffer before any has come far enough to find a reward or to fall."""
        has_come_far = self._has_true_ending or self._time_limit > 0 or self._longest >= _LONG_ENOUGH
        return has_come_far or not (len(self._rewards) == 1 or self._are_rewards_distinct)

    @property
    def _are_rewards_distinct(self) -> bool:
        return 2 * len(self._rewards) > self._step_count > 1

    def play(self) -> Play:
        # A steady reward is still something to learn from, if the agent can make its episodes last or end.
        pays_for_length = self._has_true_ending and self._rewards != {0}
        return Play(
            steps=self._step_count,
            time_limit=self._time_limit or None,
            has_no_lead=self.is_conclusive and len(self._rewards) == 1 and not pays_for_length,
            is_graded_throughout=self.is_conclusive
            and self._are_rewards_distinct
            and not self._has_true_ending,
        )
