"""`trainer eval`: how well a run or a model plays."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from communicator.game import Steps
from trainer.collect.curriculum import CurriculumState
from trainer.config.loading import load_settings, settings_to_replay
from trainer.config.overrides import Override
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree
from trainer.errors import TrainerError
from trainer.events import Emit, EpisodesCompleted, Notice
from trainer.games.choosing import NO_EXTRAS, Extras, describe_games
from trainer.run.start import curriculum_of
from trainer.storage.folder import RunFolder
from trainer.text import quoted
from trainer.tools.players import ModelPlayer, UnityModel, interface_of
from trainer.tools.playing import Playing
from trainer.tools.runs import checkpoints_of
from trainer.tools.scores import FirstEpisodes, score

_SECONDS_BETWEEN_NOTICES = 10.0


class Lineup(NamedTuple):
    """Who plays."""

    models: Mapping[str, UnityModel] | UnityModel  # by behavior, or one for them all
    lessons: CurriculumState = CurriculumState()

    @classmethod
    def of_run(cls, run: RunFolder, checkpoint: str | None, seed: int, emit: Emit) -> "Lineup":
        from trainer.tools.export import model_of  # late, since a model alone needs no torch

        choice, models = checkpoints_of(run, checkpoint, emit), {}
        for behavior, stored in choice.items():
            model = model_of(stored.path)
            models[behavior] = UnityModel(model.content, str(stored.path), seed)
            emit(Notice(f"{behavior} plays as of step {model.step}."))
        return cls(models, curriculum_of(run, choice))


def settings_to_evaluate(
    source: object, config: Path | Tree | None, overrides: Sequence[Override], confirm: Callable[[str], bool]
) -> RunSettings:
    """A run's game is by default the one that it trained on."""
    if isinstance(source, RunFolder) and config is None and source.configuration.is_file():
        settings = settings_to_replay(source.configuration, overrides, confirm)
    else:
        settings = load_settings(config, overrides, confirm, is_for_a_run=False)
    settings.env_settings.seed = settings.env_settings.drawn_seed()
    return settings


def lineup_of(source: RunFolder | Path, settings: RunSettings, emit: Emit) -> Lineup:
    seed = settings.env_settings.seed
    if isinstance(source, Path):
        return Lineup(UnityModel(source.read_bytes(), str(source), seed))
    return Lineup.of_run(source, settings.checkpoint_settings.checkpoint, seed, emit)


class Evaluation:
    def __init__(
        self,
        lineup: Lineup,
        settings: RunSettings,
        deterministic: bool,
        emit: Emit,
        extras: Extras = NO_EXTRAS,
    ) -> None:
        self._settings, self._deterministic, self._emit, self._extras = settings, deterministic, emit, extras
        self._seed = settings.env_settings.drawn_seed()
        models, self._lessons = lineup
        self._only_model = models if isinstance(models, UnityModel) else None
        self._models: Mapping[str, UnityModel] = {} if isinstance(models, UnityModel) else models
        env, model = settings.env_settings, self._only_model or next(iter(self._models.values()))
        if model.interface and not env.env_path:
            raise TrainerError(f"{model.name} is from a Python game. Name that game, as with --env gym:ID.")
        if model.interface and env.is_python_game:
            env.frame_stack, env.image_size, env.grayscale = interface_of(model).frames

    def run(self, episode_count: int, is_stopped: Callable[[], bool]) -> dict[str, dict[str, Any]]:
        self._emit(Notice(f"Playing {describe_games(self._settings.env_settings)}, with seed {self._seed}."))
        playing = Playing(self._settings, self._seed, self._lessons, self._player_for, self._extras)
        firsts: defaultdict[str, FirstEpisodes] = defaultdict(lambda: FirstEpisodes(episode_count))
        noticed_at = time.monotonic()
        with playing.started():
            while True:
                goes_on = playing.goes_on() and not is_stopped()
                # In this order, so that every episode that ended before those is among the events.
                oldest_open = playing.director.collector.oldest_open_serials()
                for event in playing.take_events():
                    if isinstance(event, EpisodesCompleted):
                        firsts[event.behavior].add(event.episodes)
                    self._emit(event)
                for behavior, serial in oldest_open.items():
                    firsts[behavior].settle(serial)
                if firsts and all(firsts[name].is_complete for name in playing.director.announced):
                    return {behavior: score(first.settled) for behavior, first in firsts.items()}
                progress = _progress(firsts, episode_count)
                if not goes_on:
                    raise TrainerError(f"Stopped early: {progress}. Let it play on, or lower --episodes.")
                if firsts and time.monotonic() - noticed_at > _SECONDS_BETWEEN_NOTICES:
                    noticed_at = time.monotonic()
                    self._emit(Notice(f"So far {progress}. If episodes never end, set the agent's Max Step."))

    def _player_for(self, first_steps: Steps) -> ModelPlayer:
        behavior = first_steps.behavior
        if not (model := self._only_model or self._models.get(behavior)):
            raise TrainerError(
                f"The game has the behavior '{behavior}', but the run only has {quoted(self._models)}. "
                "Choose another run or game."
            )
        model.require_fit(behavior, first_steps.spec)
        return ModelPlayer(model, self._deterministic, bool(self._only_model and first_steps.uses_barracuda))


def describe_scores(scores: Mapping[str, Mapping[str, Any]]) -> str:
    lines = []
    for behavior, figures in scores.items():
        lines.append(
            f"{behavior}: {figures['episodes']} episodes, of {figures['mean_length']:.1f} decisions on "
            f"average; {figures['interrupted']} ran out of time."
        )
        for name in ("reward", "group_reward"):
            if f"mean_{name}" in figures:
                line = f"  Mean {name.replace('_', ' ')} {figures[f'mean_{name}']:.4g}"
                if interval := figures[f"ci95_{name}"]:
                    line += " (95% confidence: {:.4g} to {:.4g})".format(*interval)
                    line += f", standard deviation {figures[f'std_{name}']:.3g}"
                    line += f", from {figures[f'min_{name}']:.4g} to {figures[f'max_{name}']:.4g}"
                lines.append(f"{line}.")
    return "\n".join(lines)


def _progress(firsts: Mapping[str, FirstEpisodes], wanted: int) -> str:
    parts = [
        f"{name} has finished the first {len(one.settled)} of {wanted} episodes"
        for name, one in firsts.items()
    ]
    return ", ".join(parts) or "no agent has asked for a decision"
