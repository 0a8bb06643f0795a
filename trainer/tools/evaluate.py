"""`trainer eval`: how well a run or a model plays."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from communicator.game import Steps
from trainer.collect.curriculum import CurriculumState
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Emit, EpisodesCompleted, Notice
from trainer.run.games import describe_games
from trainer.run.start import curriculum_of
from trainer.storage.folder import RunFolder
from trainer.text import quoted
from trainer.tools.players import ModelPlayer, UnityModel
from trainer.tools.playing import Playing
from trainer.tools.runs import checkpoints_of
from trainer.tools.scores import FirstEpisodes, score

_SECONDS_BETWEEN_NOTICES = 10.0


class Evaluation:
    def __init__(
        self, source: RunFolder | Path, settings: RunSettings, deterministic: bool, emit: Emit
    ) -> None:
        """`source` is a run, or a model for every behavior."""
        self._settings, self._deterministic, self._emit = settings, deterministic, emit
        self._seed = settings.env_settings.drawn_seed()
        self._models: dict[str, UnityModel] = {}
        self._only_model, self._lessons = None, CurriculumState()
        if isinstance(source, Path):
            self._only_model = UnityModel(source.read_bytes(), str(source), self._seed)
            return
        from trainer.tools.export import model_of  # late, since a model alone needs no torch

        choice = checkpoints_of(source, settings.checkpoint_settings.checkpoint, emit)
        self._lessons = curriculum_of(source, choice)
        for behavior, stored in choice.items():
            model = model_of(stored.path, for_barracuda=False)
            self._models[behavior] = UnityModel(model.content, str(stored.path), self._seed)
            emit(Notice(f"{behavior} plays as of step {model.step}."))

    def run(self, episode_count: int, is_stopped: Callable[[], bool]) -> dict[str, dict[str, Any]]:
        self._emit(Notice(f"Playing {describe_games(self._settings.env_settings)}, with seed {self._seed}."))
        playing = Playing(self._settings, self._seed, self._lessons, self._player_for)
        firsts: defaultdict[str, FirstEpisodes] = defaultdict(lambda: FirstEpisodes(episode_count))
        noticed_at = time.monotonic()
        with playing.started():
            while True:
                goes_on = playing.goes_on() and not is_stopped()
                # In this order, so that every episode that ended before those is among the events.
                oldest_open = playing.collector.oldest_open_serials()
                for event in playing.take_events():
                    if isinstance(event, EpisodesCompleted):
                        firsts[event.behavior].add(event.episodes)
                    self._emit(event)
                for behavior, serial in oldest_open.items():
                    firsts[behavior].settle(serial)
                if firsts and all(firsts[name].is_complete for name in playing.collector.announced):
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
