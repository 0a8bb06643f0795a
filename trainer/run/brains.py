"""Sets up a brain for each behavior, at the moment when a game first shows it."""

import zlib
from collections.abc import Iterable

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from trainer.collect.brain import Brain
from trainer.collect.policy import Policy
from trainer.config.settings import RunSettings
from trainer.events import BehaviorAppeared, Emit, Notice
from trainer.run import support
from trainer.run.folder import RunFolder
from trainer.run.learner_link import LearnerLink, NewLearner
from trainer.run.start import Source, StartingPoint
from trainer.text import quoted


class BrainFactory:
    def __init__(
        self,
        *,
        settings: RunSettings,
        start: StartingPoint,
        learner: LearnerLink,
        seed: int,
        has_step_limit: bool,
        emit: Emit,
    ) -> None:
        self._settings = settings
        self._is_training = not settings.checkpoint_settings.inference
        self._start = start
        self._learner = learner
        self._seed = seed
        self._has_step_limit = has_step_limit
        self._emit = emit

    def check(self, name: str, spec: BehaviorSpec) -> None:
        """Apart from `create`, so that one behavior's mistake is found before another alters the run."""
        support.check_behavior(name, spec, self._settings.of_behavior(name))
        self._start.source_of(name)

    def create(self, name: str, spec: BehaviorSpec) -> Brain:
        settings = self._settings.of_behavior(name)
        source = self._start.source_of(name)
        # By name, so that the order in which behaviors appear changes nothing.
        name_hash = zlib.crc32(name.encode())
        start, graph = self._learner.add(NewLearner(name, spec, settings, self._seed + name_hash, source))
        last_step = None
        if self._has_step_limit:
            last_step = settings.max_steps + (0 if self._is_training else start.step)
        if self._is_training and start.step < settings.max_steps:
            self._start.claim_folder()

        self._emit(BehaviorAppeared(name, _describe(spec), start, last_step))
        for notice in self._notices(name, source, start.step, last_step):
            self._emit(notice)
        random = np.random.default_rng([self._seed, name_hash, start.step])
        return Brain(
            name=name,
            settings=settings,
            policy=Policy(spec, graph, random, settings.network_settings.deterministic),
            learner=self._learner if self._is_training else None,
            start=start,
            last_step=last_step,
            emit=self._emit,
        )

    def _notices(self, name: str, source: Source, step: int, last_step: int | None) -> Iterable[Notice]:
        flags, configured = self._settings.checkpoint_settings, self._settings.behaviors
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
            saved = RunFolder(flags.run_path).saved_behaviors()
            yield Notice(f"'{name}' starts untrained: this run only has {quoted(saved)}.", is_warning=True)
        if self._is_training and self._settings.of_behavior(name).network_settings.deterministic:
            advice = "so it cannot explore. Unless that is meant, use --set deterministic=false."
            yield Notice(f"'{name}' is trained with deterministic actions, {advice}", is_warning=True)
        if last_step is not None and step >= last_step:
            yield Notice(f"{name} has reached max_steps ({last_step}). To go on, raise it with --max-steps.")


def _describe(spec: BehaviorSpec) -> str:
    actions = spec.action_spec
    parts = [f"{sum(sensor.shape[0] for sensor in spec.observation_specs)} observations"]
    if actions.continuous_size:
        parts.append(f"{actions.continuous_size} continuous actions")
    if actions.discrete_branches:
        parts.append(f"discrete branches of {', '.join(map(str, actions.discrete_branches))}")
    return ", ".join(parts)
