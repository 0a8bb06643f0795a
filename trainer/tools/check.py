"""`trainer check`: what a game sends while it is played at random, or what a .demo or .onnx file holds."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from mlagents_envs.base_env import ActionSpec, BehaviorSpec, ObservationType

from communicator.bridges.frames import side_by_side
from communicator.game import DECISION, Array, Steps
from communicator.unity.demos import read_demo
from trainer import events
from trainer.collect.brain import Brain
from trainer.collect.curriculum import CurriculumState
from trainer.config.automatic import Choice, Scene, choose
from trainer.config.sensors import IMAGE, stack_size
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.insight.console import describe_shape, pace
from trainer.insight.diagnoses import Diagnosis, Doctor
from trainer.run import support
from trainer.storage.files import write_atomically
from trainer.storage.folder import file_name
from trainer.tools.players import RandomPlayer, UnityModel
from trainer.tools.playing import Playing

_STEPS_WITHOUT_REWARD = 1000


class GameCheck:
    def __init__(self, settings: RunSettings, picture_folder: Path, emit: events.Emit) -> None:
        self.diagnoses: list[Diagnosis] = []
        self.choices: dict[str, list[Choice]] = {}  # the automatic settings, by behavior
        self._first_steps: list[Steps] = []
        self._settings, self._picture_folder, self._emit = settings, picture_folder, emit
        self._doctor = Doctor(settings, _STEPS_WITHOUT_REWARD)
        self._specs: dict[str, BehaviorSpec] = {}
        self._episodes: defaultdict[str, list[events.Episode]] = defaultdict(list)
        self._examples: dict[str, list[Array]] = {}

    def run(self, seconds: float, is_stopped: Callable[[], bool]) -> list[str]:
        """Plays for `seconds` from the first step, and returns the lines about each behavior."""
        env = self._settings.env_settings
        seed = env.drawn_seed()
        self._random = np.random.default_rng(seed % 2**32)
        playing = Playing(self._settings, seed, CurriculumState(), self._player_for)
        director, started_at = playing.director, time.monotonic()
        with playing.started():
            while playing.goes_on() and not is_stopped():
                self._handle(playing.take_events())
                if any(brain.progress.seconds >= seconds for brain in director.brains.values()):
                    break
                if env.screen_file and time.monotonic() - started_at > seconds + env.timeout_wait:
                    break
                waits = time.monotonic() - started_at, director.seconds_connected
                if found := self._doctor.examine_waiting(*waits, director.brains):
                    self.diagnoses += found
                    if not director.brains:
                        break
            speeds = {name: brain.step / brain.progress.seconds for name, brain in director.brains.items()}
        for brain in director.brains.values():
            scene = Scene.of(brain.name, self._first_steps, self._settings.env_settings.num_envs)
            self.choices[brain.name] = choose(scene, {}, brain.survey.play() if brain.survey else None)[1]
            brain.acting.lookout.report()
            self._handle([*playing.take_events(), brain.summary_due(brain.progress, is_last=True)])
        if env.screen_file:  # a few seconds of real time say nothing of that
            self.diagnoses = [one for one in self.diagnoses if one.kind != "endless episodes"]
        connected = None if director.seconds_connected is None else math.inf
        self.diagnoses += self._doctor.examine_waiting(math.inf, connected, director.brains)
        return [
            line
            for name, brain in director.brains.items()
            for line in self._describe(brain, speeds.get(name, 0))
        ]

    def _player_for(self, first_steps: Steps) -> RandomPlayer:
        name, settings = first_steps.behavior, self._settings
        self._first_steps.append(first_steps)
        try:
            automatic = settings.is_automatic and choose(Scene.of(name, [first_steps], 1), {})[0]
            support.check_behavior(name, first_steps.spec, automatic or settings.of_behavior(name))
        except TrainerError as error:
            if (diagnosis := Diagnosis("cannot train", name, str(error))) not in self.diagnoses:
                self.diagnoses.append(diagnosis)
        return RandomPlayer(self._random)

    def _handle(self, happened: Sequence[events.Event]) -> None:
        for event in happened:
            match event:
                case events.BehaviorAppeared(name, spec):
                    self._specs[name] = spec
                case events.EpisodesCompleted(name, _, episodes):
                    self._episodes[name] += episodes
                case events.Sampled(name, _, sensors):
                    self._examples[name] = [sensor.example for sensor in sensors]
            self._emit(event)
            # How summaries fall is a matter for training.
            if not isinstance(event, events.SummaryDue) or event.is_last:
                self.diagnoses += self._doctor.examine(event)

    def _describe(self, brain: Brain, speed: float) -> Iterator[str]:
        name, spec, episodes = brain.name, self._specs[brain.name], self._episodes[brain.name]
        yield f"Behavior {name}"
        yield from _describe_spec(spec)
        together = brain.step / max(brain.counts.exchanges, 1)
        crowd = f", with {together:.3g} agents deciding in each exchange"
        yield f"  Speed: {pace(speed, None)}{'' if self._settings.env_settings.screen_file else crowd}."
        if episodes:
            lengths, rewards = [e.length for e in episodes], [e.reward + e.group_reward for e in episodes]
            yield (
                f"  Episodes: {len(episodes):,}, of {statistics.fmean(lengths):.1f} decisions on average "
                f"({min(lengths)} to {max(lengths)}); {sum(e.interrupted for e in episodes):,} ran out of "
                "time."
            )
            mean, lowest, highest = statistics.fmean(rewards), min(rewards), max(rewards)
            yield f"  Reward at random: {mean:.4g} ({lowest:.4g} to {highest:.4g})."
        for index, example in enumerate(self._examples.get(name, ())):
            if example.ndim == IMAGE:
                path = self._picture_folder / f"{file_name(name)}-{index}.png"
                write_atomically(path, side_by_side(example, stack_size(spec.observation_specs[index].name)))
                yield f"  What '{spec.observation_specs[index].name}' saw: {path}"


def describe_file(path: Path) -> list[str]:
    if path.suffix.lower() == ".demo":
        steps, (continuous, discrete), is_known = read_demo(path)
        # The stored description leaves out actuator components, so the actions themselves are counted.
        spec = steps.spec._replace(action_spec=ActionSpec(continuous.shape[1], tuple(discrete.max(0) + 1)))
        endings = np.flatnonzero(steps.kinds != DECISION)
        lines = [f"Demonstration of behavior {steps.behavior}", *_describe_spec(spec)]
        lines.append(f"  Steps to learn from: {is_known.sum():,}. Completed episodes: {len(endings):,}.")
        if len(endings):
            mean = steps.rewards[: endings[-1] + 1].sum(dtype=np.float64) / len(endings)
            lines.append(f"  Mean reward: {mean:.4g}.")
        return lines
    model = UnityModel(path.read_bytes(), str(path))
    is_deterministic = any(name.startswith("deterministic_") for name in model.outputs)
    return [
        "Model in version 3 of the ML-Agents format",
        *(f"  Sensor {index}: {describe_shape(shape)}." for index, shape in enumerate(model.sensor_shapes)),
        _describe_actions(model.continuous_size, model.branches),
        f"  Memory: {model.memory_size or 'none'}.",
        f"  Deterministic outputs: {'yes' if is_deterministic else 'no'}.",
    ]


def _describe_spec(spec: BehaviorSpec) -> Iterator[str]:
    for index, sensor in enumerate(spec.observation_specs):
        goal = ", a goal signal" if sensor.observation_type == ObservationType.GOAL_SIGNAL else ""
        yield f"  Sensor {index}, '{sensor.name}': {describe_shape(sensor.shape)}{goal}."
    yield _describe_actions(*spec.action_spec)


def _describe_actions(continuous_size: int, branches: Sequence[int]) -> str:
    parts = [f"{continuous_size} continuous"] if continuous_size else []
    parts += [f"discrete branches of {', '.join(map(str, branches))}"] if branches else []
    return f"  Actions: {'; '.join(parts) or 'none'}."
