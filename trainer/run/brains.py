"""Sets up a brain for each behavior, at the moment when a game first shows it."""

import zlib
from collections.abc import Iterable

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from communicator.game import Steps
from trainer.collect.brain import Brain
from trainer.collect.policy import Policy
from trainer.config.settings import RunSettings
from trainer.events import BehaviorAppeared, Emit, Notice
from trainer.networks.kinds import ENTITIES, IMAGE, VECTOR
from trainer.run import support
from trainer.run.folder import RunFolder
from trainer.run.footprint import MemoryBudget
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
        self._budget = MemoryBudget()

    def check(self, first_steps: Steps) -> None:
        """Apart from `create`, so that one behavior's mistake is found before another alters the run."""
        name = first_steps.behavior
        settings = self._settings.of_behavior(name)
        support.check_behavior(name, first_steps.spec, settings)
        self._start.source_of(name)
        if self._is_training:
            self._budget.reserve(first_steps, settings, self._settings.env_settings.num_envs)

    def create(self, first_steps: Steps) -> Brain:
        name, spec = first_steps.behavior, first_steps.spec
        settings = self._settings.of_behavior(name)
        source = self._start.source_of(name)
        # By name, so that the order in which behaviors appear changes nothing.
        name_hash = zlib.crc32(name.encode())
        start, graph = self._learner.add(
            NewLearner(
                name,
                spec,
                settings,
                self._seed + name_hash,
                source,
                first_steps.uses_barracuda,
                self._is_training,
            )
        )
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
            saved = RunFolder(flags.run_path).saved_behaviors()
            yield Notice(f"'{name}' starts untrained: this run only has {quoted(saved)}.", is_warning=True)
        if self._is_training and self._settings.of_behavior(name).network_settings.deterministic:
            advice = "so it cannot explore. Unless that is meant, use --set deterministic=false."
            yield Notice(f"'{name}' is trained with deterministic actions, {advice}", is_warning=True)
        if last_step is not None and step >= last_step:
            yield Notice(f"{name} has reached max_steps ({last_step}). To go on, raise it with --max-steps.")


def _describe(spec: BehaviorSpec) -> str:
    actions = spec.action_spec
    shapes = [sensor.shape for sensor in spec.observation_specs]
    vector_size = sum(shape[0] for shape in shapes if len(shape) == VECTOR)
    parts = [f"{vector_size} observations"] if vector_size else []
    parts += [f"up to {shape[0]} entities of {shape[1]} values" for shape in shapes if len(shape) == ENTITIES]
    parts += [f"an image of {shape[2]}x{shape[1]}x{shape[0]}" for shape in shapes if len(shape) == IMAGE]
    if actions.continuous_size:
        parts.append(f"{actions.continuous_size} continuous actions")
    if actions.discrete_branches:
        parts.append(f"discrete branches of {', '.join(map(str, actions.discrete_branches))}")
    return ", ".join(parts)
