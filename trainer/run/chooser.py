"""Gives each behavior of a run its settings: those of the config, or with none the automatic ones."""

from communicator.game import Steps
from trainer.collect.survey import STEPS_SURVEYED, Survey
from trainer.config.automatic import Choice, Play, Scene, choose
from trainer.config.behavior import BehaviorSettings
from trainer.config.loading import saved_settings
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree, merged
from trainer.events import Notice
from trainer.run.start import StartingPoint
from trainer.storage.folder import RunFolder

_BUFFERS_SURVEYED = 6  # at most
# A run may come from anyone, so the code that it names is not imported on its word.
_NOT_INHERITED = {"deterministic", "encoder"}


class Chooser:
    def __init__(self, settings: RunSettings, start: StartingPoint) -> None:
        self._settings, self._start = settings, start
        self._first_steps: dict[tuple[str, int], Steps] = {}  # by behavior and team
        self._scenes: dict[str, Scene] = {}
        self._choices: dict[str, list[Choice]] = {}

    def foresee(self, first_steps: Steps) -> BehaviorSettings:
        """The other teams of this exchange may yet change automatic settings."""
        name = first_steps.behavior
        if not self._settings.is_automatic or name in self._choices:
            return self._settings.of_behavior(name)
        self._first_steps[name, first_steps.team] = first_steps
        return choose(self._scene(name), self._given(name))[0]

    def settle(self, name: str) -> Notice | None:
        """Enters automatic settings in the run's."""
        if not self._settings.is_automatic:
            return None
        self._scenes[name] = self._scene(name)
        return self._enter(name, None, f"With no config, {name} gets these settings from its scene:")

    def wants_more_play(self, name: str, survey: Survey) -> bool:
        """Not if the user has said when updates come."""
        sizes = [choice.value for choice in self._choices[name] if choice.path[-1] == "buffer_size"]
        return not survey.is_conclusive and survey.play().steps < min(
            _BUFFERS_SURVEYED * sum(sizes), STEPS_SURVEYED
        )

    def revise(self, name: str, play: Play) -> Notice | None:
        """None if the play calls for no change."""
        is_untrained = not self._start.source_of(name).path
        # A trained agent's play says little about how hard its reward is to find.
        play = play._replace(has_no_lead=play.has_no_lead and is_untrained)
        return self._enter(name, play, f"From its first {play.steps:,} steps, {name} also gets:")

    def _enter(self, name: str, play: Play | None, title: str) -> Notice | None:
        behavior, choices = choose(self._scenes[name], self._given(name), play)
        new = [choice for choice in choices if choice not in self._choices.get(name, ())]
        self._settings.behaviors = self._settings.behaviors | {name: behavior}  # other threads read the old
        self._choices[name] = choices
        return Notice("\n  ".join([title, *map(str, new)])) if new else None

    def _scene(self, name: str) -> Scene:
        return Scene.of(name, list(self._first_steps.values()), self._settings.env_settings.num_envs)

    def _given(self, name: str) -> Tree:
        """Networks that come from a checkpoint keep their shapes."""
        given, path = self._settings.given_for(name), self._start.source_of(name).path
        if not path:
            return given
        donor_run = saved_settings(RunFolder(path.absolute().parents[1]).configuration)
        donor = (donor_run and donor_run.find_behavior(name)) or BehaviorSettings()
        kept: Tree = {"network_settings": donor.network_settings.model_dump(exclude=_NOT_INHERITED)}
        return merged(kept | ({"trainer_type": "sac"} if donor.trainer_type == "sac" else {}), given)
