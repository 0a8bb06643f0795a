"""`trainer.Evaluator`: scores the policy on a separate game while training goes on."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from trainer import metrics
from trainer.api import arguments
from trainer.api.callback import Callback
from trainer.config.resolving import resolve
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Notice
from trainer.games.choosing import Extras
from trainer.tools.evaluate import Evaluation, Lineup

Scores = dict[str, dict[str, Any]]

_SEED_OFFSET = 1_000_003  # far from the seeds of the training games


class Evaluator(Callback):
    """About every `every` steps, and at the end, a frozen copy of the policy plays `episodes` episodes.

    `game` and other keywords are as for `learn`; by default it is another copy of the run's game. One that
    falls due while the last is still playing waits for it. Results are charted, and kept in `history`.
    """

    def __init__(
        self,
        game: object = None,
        *,
        every: int = 50_000,
        episodes: int = 20,
        deterministic: bool = False,
        **settings: Any,
    ) -> None:
        if min(every, episodes) < 1:
            raise TrainerError("An Evaluator's 'every' and 'episodes' must be 1 or more.")
        self.history: list[tuple[int, Scores]] = []  # each with its step
        self._game, self._changes = game, settings
        self._every, self._episodes, self._deterministic = every, episodes, deterministic

    def on_scores(self, step: int, scores: Scores) -> None:
        """Override this to act on a result, as by stopping."""

    def on_start(self) -> None:
        controls = self._dispatcher.controls
        own = controls.extras.game
        self._extras = Extras(own if self._game is None else arguments.passed_object(self._game))
        self._settings = self._settings_for_another_game(controls.settings)
        is_shared = self._extras.game is own and own is not None and not callable(own)
        env = self._settings.env_settings
        if (
            is_shared
            or env.is_launched_by_hand
            or (env.screen_file and controls.settings.env_settings.screen_file)
        ):
            raise TrainerError("The Evaluator cannot share the game that is training. Give it its own.")
        self._playing: tuple[dict[str, int], Future[Scores]] | None = None
        self._begun_at: int | None = None
        self._holds_up_the_run = False

    def on_update(self, behavior: str, figures: Mapping[str, float]) -> None:
        if self._playing and self._playing[1].done():
            self._take_result()
        step = max(self._live_steps().values())
        if self._begun_at is None:
            self._begun_at = max(
                brain.start.step for brain in self._dispatcher.controls.director.brains.values()
            )
        if not self._playing and step // self._every > self._begun_at // self._every:
            self._begin()

    def on_end(self) -> None:
        self._holds_up_the_run = True
        self._take_result()
        if self._begun_at != max(self.steps.values()):
            self._begin()
            self._take_result()

    def _live_steps(self) -> dict[str, int]:
        """Events lag behind the games, and the policy does not."""
        brains = self._dispatcher.controls.director.brains
        return {name: brain.step for name, brain in brains.items() if name in self.steps}

    def _begin(self) -> None:
        controls, steps = self._dispatcher.controls, self._live_steps()
        if self._is_abandoned():
            return
        lineup = Lineup(
            {name: self.policy(name).model for name in steps},
            controls.curriculum.state()._replace(measures={}),
        )
        evaluation = Evaluation(lineup, self._settings, self._deterministic, self._pass_on, self._extras)
        thread = ThreadPoolExecutor(1)
        self._playing = steps, thread.submit(evaluation.run, self._episodes, self._is_abandoned)
        self._begun_at = max(steps.values())
        thread.shutdown(wait=False)

    def _take_result(self) -> None:
        playing, self._playing = self._playing, None
        if playing:
            self._dispatcher.controls.wait_for(playing[1])
        if not playing or (playing[1].exception() and self._is_abandoned()):
            return
        with arguments.one_kind_of_error():
            steps, scores = playing[0], playing[1].result()
        for name, figures in scores.items():
            reward = figures["mean_reward"] + figures.get("mean_group_reward", 0)
            self.log(metrics.EVALUATION.tag, reward, name, steps[name])
            text = f"{name} scored {reward:.5g} at step {steps[name]}, in {self._episodes} separate episodes."
            self._dispatcher.controls.emit(Notice(text))
        self.history.append((max(steps.values()), scores))
        self.on_scores(*self.history[-1])

    def _is_abandoned(self) -> bool:
        return self._dispatcher.is_over or self._dispatcher.controls.is_interrupted()

    def _pass_on(self, event: object) -> None:
        if isinstance(event, Notice) and (event.is_warning or self._holds_up_the_run):
            self._dispatcher.controls.emit(Notice(f"In evaluation: {event.text}", event.is_warning))

    def _settings_for_another_game(self, run: RunSettings) -> RunSettings:
        tree = run.model_dump(include={"env_settings", "engine_settings", "environment_parameters"})
        seed = (run.env_settings.drawn_seed() + _SEED_OFFSET) % 2**31
        tree["env_settings"] |= {"num_envs": 1, "base_port": None, "host": None, "seed": seed}
        if self._game is not None:
            tree["env_settings"] |= {"env_args": None, "num_areas": 1}
        return resolve(tree, arguments.overrides_of(self._game, self._changes))
