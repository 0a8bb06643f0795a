"""Decides what a run starts from: nothing, its own checkpoints, or another run's."""

from pathlib import Path
from typing import NamedTuple

from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.run.folder import RunFolder, write_atomically
from trainer.text import quoted


class Source(NamedTuple):
    path: Path | None = None
    resume: bool = False  # or else only its networks are taken


class StartingPoint:
    """Checks at once whatever can be known before a game has named its behaviors."""

    def __init__(self, settings: RunSettings, folder: RunFolder) -> None:
        self._settings = settings
        self._folder = folder
        flags = settings.checkpoint_settings
        self._donor = RunFolder(flags.path_of(flags.initialize_from)) if flags.initialize_from else None
        # Watching a run means its own model, unless the user points at another.
        self._uses_own = flags.resume or (flags.inference and not self._donor)
        self._replaces_results = self._has_claimed_folder = False

        if self._donor:
            _require_checkpoints(self._donor, "initialize from", "Check --initialize-from and --results-dir.")
        if flags.inference:
            if self._uses_own:
                _require_checkpoints(folder, "play", "Give the --run-id of a trained run.")
        elif flags.resume:
            advice = "Check --run-id and --results-dir, or leave out --resume to start a new run."
            _require_checkpoints(
                folder, "resume", "Start it again with --force." if folder.results() else advice
            )
        elif folder.results():
            self._check_replacing(flags.force)
            self._replaces_results = True

    def source_of(self, behavior: str) -> Source:
        own = self._folder.checkpoint(behavior)
        if self._uses_own and own.is_file():
            return Source(own, resume=True)
        if self._uses_own and self._settings.checkpoint_settings.inference:
            raise _not_in_run(behavior, self._folder)
        init_path = self._settings.of_behavior(behavior).init_path
        if self._donor and (not init_path or Path(init_path).name == init_path):
            path = self._donor.checkpoint(behavior)
            if not path.is_file():
                raise _not_in_run(behavior, self._donor)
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

    def claim_folder(self) -> None:
        """Put off until a behavior can really train, so that a run that fails to start alters nothing."""
        if self._has_claimed_folder:
            return
        self._has_claimed_folder = True
        if self._replaces_results:
            self._folder.delete_results()
        saved = self._settings.model_copy(deep=True)
        # These say what to do once, and would surprise whoever reuses the file.
        saved.checkpoint_settings.force = saved.checkpoint_settings.resume = False
        write_atomically(self._folder.configuration, saved.to_yaml().encode())

    def lessons(self) -> dict[str, int]:
        return self._folder.saved_lessons() if self._uses_own else {}

    def saved_elo(self, behavior: str) -> float | None:
        """All that mlagents-learn keeps of self-play."""
        return self._folder.read_status().get(behavior, {}).get("elo") if self._uses_own else None

    def unfinished_behaviors(self) -> set[str]:
        """Those that a resumed run has yet to finish, even if the game is slow to show them."""
        if not self._settings.checkpoint_settings.resume:
            return set()
        return {
            name
            for name, entry in self._folder.read_status().items()
            if "final_checkpoint" in entry
            and (settings := self._settings.find_behavior(name))
            and entry["final_checkpoint"]["steps"] < settings.max_steps
        }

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
                "--force would delete the run that this one starts from. Choose another --run-id."
            )


def _require_checkpoints(folder: RunFolder, purpose: str, advice: str) -> None:
    if not folder.saved_behaviors():
        raise TrainerError(f"There is no checkpoint in {folder.path} to {purpose}. {advice}")


def _not_in_run(behavior: str, folder: RunFolder) -> TrainerError:
    saved = quoted(folder.saved_behaviors())
    return TrainerError(
        f"The game has the behavior '{behavior}', but {folder.path} only has {saved}. "
        "Choose another run, or change the Behavior Name in the agent's Behavior Parameters."
    )
