"""Decides what a run starts from: nothing, its own checkpoints, or another run's."""

from pathlib import Path
from typing import NamedTuple

from trainer.collect.curriculum import CurriculumState
from trainer.config.differences import differences
from trainer.config.loading import saved_settings
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.storage.folder import LATEST, RunFolder, run_named
from trainer.storage.labels import lessons_of_format_2
from trainer.storage.layout import bridgeable_differences, configured_layout
from trainer.storage.shelf import CheckpointSet, choose_checkpoints
from trainer.storage.status import Status
from trainer.text import quoted


class Source(NamedTuple):
    path: Path | None = None
    resume: bool = False  # or else only its networks are taken


class StartingPoint:
    """Checks at once whatever can be known before a game has named its behaviors. It writes nothing."""

    def __init__(self, settings: RunSettings, folder: RunFolder, emit: Emit) -> None:
        self._settings, self._folder, self._emit = settings, folder, emit
        flags = settings.checkpoint_settings
        self._donor = run_named(flags.initialize_from, flags.results_dir) if flags.initialize_from else None
        if folder.is_a_sweep:
            raise TrainerError(f"{folder.path} holds a sweep. Give the run another --run-id.")
        self.replaces_results = False
        self.own: CheckpointSet = {}
        self._donated: CheckpointSet = {}
        # Watching a run means its own model, unless the user points at another.
        if self._donor:
            advice = "Check --initialize-from and --results-dir."
            self._donated = self._choose(self._donor, "initialize from", advice)
        elif flags.inference:
            self.own = self._choose(folder, "play", "Give the --run-id of a trained run.")
        elif flags.resume:
            advice = "Check --run-id and --results-dir, or leave out --resume to start a new run."
            self.own = self._choose(
                folder, "resume", "Start it again with --force." if folder.has_results() else advice
            )
            self._compare_settings()
        if not (flags.inference or flags.resume) and folder.has_results():
            self._check_replacing(flags.force)
            self.replaces_results = True

    def source_of(self, behavior: str) -> Source:
        if behavior in self.own:
            return Source(self.own[behavior].path, resume=True)
        if self.own and self._settings.checkpoint_settings.inference:
            raise _not_in_run(behavior, self._folder)
        init_path = self._settings.of_behavior(behavior).init_path
        if self._donor and (not init_path or Path(init_path).name == init_path):
            if behavior not in self._donated:
                raise _not_in_run(behavior, self._donor)
            path = self._donated[behavior].path
            path = path.with_name(init_path or path.name)
        elif init_path:
            path = Path(init_path).expanduser()
        else:
            return Source()
        if not path.is_file():
            raise TrainerError(
                f"There is no checkpoint at {path}. Correct or remove init_path of '{behavior}'."
            )
        return Source(path)

    def curriculum(self) -> CurriculumState:
        return curriculum_of(self._folder, self.own) if self.own else CurriculumState()

    def saved_elo(self, behavior: str) -> float | None:
        """All that mlagents-learn keeps of self-play."""
        return Status(self._folder).elo(behavior) if self.own else None

    def unfinished_behaviors(self) -> set[str]:
        """Those that a resumed run has yet to finish, even if the game is slow to show them."""
        return {name for name, (step, last) in self._progress().items() if step < last}

    def finished_notices(self) -> list[Notice]:
        """Empty unless it is certain that no game could add a step."""
        progress = self._progress()
        if self.unfinished_behaviors() or not all(stored.label for stored in self.own.values()):
            return []
        if not self._settings.behaviors.keys() <= progress.keys():
            return []
        return [reached_max_steps(name, last) for name, (_, last) in progress.items()]

    def _progress(self) -> dict[str, tuple[int, int]]:
        """Each saved and configured behavior's step, and its max_steps."""
        status = Status(self._folder)
        return {
            name: (stored.step if stored.step is not None else max(status.listed(name), default=0), last)
            for name, stored in self.own.items()
            if (stored.label or status.listed(name))
            and (settings := self._settings.find_behavior(name))
            and (last := settings.max_steps)
        }

    def _choose(self, folder: RunFolder, purpose: str, advice: str) -> CheckpointSet:
        if not (
            choice := choose_checkpoints(folder, self._settings.checkpoint_settings.checkpoint, self._emit)
        ):
            raise TrainerError(f"There is no checkpoint in {folder.path} to {purpose}. {advice}")
        return choice

    def _compare_settings(self) -> None:
        before = saved_settings(self._folder.configuration)
        if before and (changes := differences(before, self._settings, self.own)):
            self._emit(Notice("\n  ".join(["These settings differ from the run's:", *changes])))
        for name, (_, path, label) in self.own.items():
            if label and (settings := self._settings.find_behavior(name)):
                now = configured_layout(settings, label.layout.get("observation shapes", ()))
                bridgeable_differences(label.layout, now, path, name, resume=True)

    def _check_replacing(self, force: bool) -> None:
        if not force:
            raise TrainerError(
                f"{self._folder.path} already holds a run. Continue it with --resume, choose another "
                "--run-id, or replace it with --force on the command line."
            )
        blocks = [*self._settings.behaviors.values(), self._settings.default_settings]
        sources = [Path(block.init_path).expanduser() for block in blocks if block and block.init_path]
        sources += [self._donor.path] if self._donor else []
        if any(source.resolve().is_relative_to(self._folder.path.resolve()) for source in sources):
            raise TrainerError(
                "--force would remove the run that this one starts from. Choose another --run-id."
            )


def curriculum_of(folder: RunFolder, choice: CheckpointSet) -> CurriculumState:
    _, path, label = max(choice.values(), key=lambda stored: stored.save)
    status = Status(folder)
    if not label:
        is_earlier = path.name != LATEST
        return CurriculumState((lessons_of_format_2(path) if is_earlier else None) or status.lessons())
    # Editing that file is how people choose a lesson. One from another save is no such edit.
    saved = label.curriculum
    edited = {**saved.lessons, **status.lessons()}
    is_edited = status.save == label.member.save and any(
        edited[name] != n for name, n in saved.lessons.items()
    )
    return CurriculumState(edited) if is_edited else saved


def reached_max_steps(behavior: str, max_steps: int) -> Notice:
    return Notice(f"{behavior} has reached max_steps ({max_steps}). To go on, raise it with --max-steps.")


def _not_in_run(behavior: str, folder: RunFolder) -> TrainerError:
    saved = quoted(folder.saved_behaviors())
    return TrainerError(
        f"The game has the behavior '{behavior}', but {folder.path} only has {saved}. "
        "Choose another run, or change the Behavior Name in the agent's Behavior Parameters."
    )
