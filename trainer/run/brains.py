"""Sets up a brain for each behavior, at the moment when a game first shows it."""

import dataclasses
import functools
import zlib
from collections.abc import Iterable

import numpy as np

from communicator.game import Steps
from trainer.collect.brain import Brain
from trainer.collect.courier import Courier, RealTimeCourier
from trainer.collect.curriculum import Curriculum
from trainer.collect.policy import Policy
from trainer.collect.self_play import League, RosterState
from trainer.collect.survey import Survey
from trainer.config.behavior import BehaviorSettings
from trainer.config.settings import RunSettings
from trainer.events import BehaviorAppeared, Emit, Notice, SettingsRevised
from trainer.experience.demonstrations import demo_files
from trainer.run import support
from trainer.run.chooser import Chooser
from trainer.run.claim import claim_folder, save_settings
from trainer.run.footprint import MemoryBudget
from trainer.run.learner_link import LearnerLink, NewLearner
from trainer.run.start import Source, StartingPoint, reached_max_steps
from trainer.storage.best import read_best
from trainer.storage.folder import RunFolder
from trainer.storage.originals import is_from_mlagents
from trainer.text import quoted


class BrainFactory:
    def __init__(
        self,
        *,
        settings: RunSettings,
        folder: RunFolder,
        start: StartingPoint,
        learner: LearnerLink,
        seed: int,
        has_step_limit: bool,
        is_spread: bool,
        curriculum: Curriculum,
        league: League,
        emit: Emit,
    ) -> None:
        self._settings = settings
        self._is_training = not settings.checkpoint_settings.inference
        self._folder, self._start = folder, start
        self._has_claimed_folder = False
        self._names: set[str] = set(start.own)
        self._learner = learner
        self._seed = seed
        self._has_step_limit, self._is_spread = has_step_limit, is_spread
        self._curriculum, self._league = curriculum, league
        self._emit = emit
        self._budget = MemoryBudget()
        self._chooser = Chooser(settings, start)

    def check(self, first_steps: Steps) -> None:
        """Apart from `create`, so that one behavior's mistake is found before another alters the run."""
        name = first_steps.behavior
        settings = self._chooser.foresee(first_steps)
        support.check_behavior(name, first_steps.spec, settings)
        self._start.source_of(name)
        if self._is_training:
            self._names.add(name)
            support.check_file_names(self._names, self._folder)
            for path in settings.demo_paths:
                demo_files(path)
            self._budget.reserve(first_steps, settings, self._settings.env_settings.num_envs)

    def create(self, first_steps: Steps) -> Brain:
        name, spec = first_steps.behavior, first_steps.spec
        chosen = self._chooser.settle(name)
        settings, source = self._settings.of_behavior(name), self._start.source_of(name)
        # By name, so that the order in which behaviors appear changes nothing.
        name_hash = zlib.crc32(name.encode())
        request = NewLearner(
            name,
            spec,
            settings,
            self._seed + name_hash,
            source,
            first_steps.uses_barracuda,
            first_steps.float_image_order,
            self._is_training,
            first_steps.interface,
            self._settings.env_settings.is_real_time,
        )
        standing, graph = self._learner.add(request)
        start, last_step = standing.progress, None
        if not standing.self_play and (elo := self._start.saved_elo(name)) is not None:
            standing = standing._replace(self_play=RosterState(elo))
        if self._has_step_limit:
            last_step = settings.max_steps + (0 if self._is_training else start.step)
        if self._is_training and not self._has_claimed_folder:
            claim_folder(self._settings, self._folder, self._start, self._emit)
            self._has_claimed_folder = True
        elif self._is_training and self._settings.is_automatic:
            save_settings(self._settings, self._folder, self._emit)

        self._emit(BehaviorAppeared(name, spec, start, last_step, is_untrained=not source.path))
        if chosen and self._is_training:
            self._emit(chosen)
        if source.path and _is_scrambled_upstream(first_steps) and is_from_mlagents(source.path):
            self._emit(
                Notice(
                    f"mlagents-learn saw the uncompressed images of '{name}' scrambled. From here on they "
                    "are as Unity gives them to the model, so expect the reward to drop for a while.",
                    is_warning=True,
                )
            )
        for notice in self._notices(name, source, start.step, last_step):
            self._emit(notice)
        random = np.random.default_rng([self._seed, name_hash, start.step])
        policy = Policy(spec, graph, random, settings.network_settings.deterministic)
        is_revised = self._is_training and self._settings.is_automatic and not settings.is_off_policy
        survey = Survey() if is_revised else None
        return Brain(
            name=name,
            settings=settings,
            policy=policy,
            courier=self._courier(request, policy, survey) if self._is_training else None,
            start=standing,
            last_step=last_step,
            curriculum=self._curriculum,
            league=self._league,
            random=random,
            emit=self._emit,
            best=read_best(self._folder, name) if source.resume else None,
            survey=survey,
        )

    def _courier(self, request: NewLearner, policy: Policy, survey: Survey | None) -> Courier:
        kind = RealTimeCourier if request.is_real_time else Courier
        return kind(
            request.behavior,
            request.settings,
            policy,
            self._learner,
            revise=functools.partial(self._revise, request, survey) if survey else None,
            has_one_game=self._settings.env_settings.num_envs == 1 and not self._is_spread,
            is_spread=self._is_spread,
        )

    def _revise(self, request: NewLearner, survey: Survey) -> BehaviorSettings | None:
        """Nothing has been learned yet, and the same seed builds the same actor, so no step is wasted."""
        name = request.behavior
        if self._chooser.wants_more_play(name, survey):
            return None
        survey.is_closed = True
        if notice := self._chooser.revise(name, survey.play()):
            self._learner.add(dataclasses.replace(request, settings=self._settings.of_behavior(name)))
            save_settings(self._settings, self._folder, self._emit)
            self._emit(SettingsRevised(name))
            self._emit(notice)
        return self._settings.of_behavior(name)

    def _notices(self, name: str, source: Source, step: int, last_step: int | None) -> Iterable[Notice]:
        flags, configured = self._settings.checkpoint_settings, self._settings.behaviors
        if self._is_training:
            yield self._budget.notice(name)
        if configured and name not in configured:
            yield Notice(
                f"'{name}' gets the default settings: the config only names {quoted(configured)}.",
                is_warning=True,
            )
        if source.path and source.resume and self._is_training:
            yield Notice(f"{name} resumes at step {step} from {source.path}.")
        elif source.path:
            yield Notice(f"{name} uses the networks of {source.path}.")
        elif flags.resume:
            yield Notice(
                f"'{name}' starts untrained: this run only has {quoted(self._start.own)}.", is_warning=True
            )
        if self._is_training and self._settings.of_behavior(name).network_settings.deterministic:
            advice = "so it cannot explore. Unless that is meant, use --set deterministic=false."
            yield Notice(f"'{name}' is trained with deterministic actions, {advice}", is_warning=True)
        if self._is_training and not (signals := self._settings.of_behavior(name).reward_signals).extrinsic:
            text = (
                f"'{name}' does not learn from the game's reward, but only from {quoted(signals.enabled())}."
            )
            advice = "Unless that is meant, add 'extrinsic:' under 'reward_signals:'."
            yield Notice(f"{text} {advice}", is_warning=not signals.gail)
        if last_step is not None and step >= last_step:
            yield reached_max_steps(name, last_step)


def _is_scrambled_upstream(steps: Steps) -> bool:
    has_colors = any(
        values.ndim == 4 and values.shape[1] > 1 and values.dtype != np.uint8 for values in steps.observations
    )
    return has_colors and steps.float_image_order == "hwc" and not steps.uses_barracuda
