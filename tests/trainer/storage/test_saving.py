"""Saves of two behaviors, cut short at every file operation, and what is kept of them."""

import errno
import itertools
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.builders import make_spec, make_steps
from tests.support.faults import flip_a_bit, held, refusing
from tests.support.tasks import AGENTS, training_with
from trainer.collect.brain import Standing
from trainer.collect.curriculum import CurriculumState
from trainer.collect.judge import Score
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.errors import TrainerError
from trainer.events import Progress
from trainer.run.claim import claim_folder
from trainer.run.start import StartingPoint
from trainer.storage import replay_files
from trainer.storage.best import read_best, write_best
from trainer.storage.folder import RunFolder
from trainer.storage.saving import SaveWriter, Snapshot
from trainer.storage.shelf import Shelf
from trainer.storage.status import Status


def save(folder, step, numbered="", behaviors="AB", keep=2, emit=print):
    state = {"step": step, "layout": {}, "self_play": None, "weights": torch.rand(3000)}
    snapshots = dict.fromkeys(behaviors, Snapshot(state, b"model %d" % step, None, None, keep))
    return SaveWriter(folder, emit).write(snapshots, numbered, CurriculumState({"wind": step}))


def steps_of(choice):
    return {behavior: torch.load(stored.path)["step"] for behavior, stored in choice.items()}


def names(folder, behavior):
    return sorted(path.name for path in folder.of_behavior(behavior).iterdir())


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path / "run")


def test_a_kill_between_any_two_file_operations_leaves_one_whole_save(folder, tmp_path, monkeypatch):
    for step in (10, 20):
        save(folder, step, "AB")
    moments = []
    for name in ("replace", "unlink"):

        def after_a_copy(*arguments, operation=getattr(Path, name)):  # noqa: B008
            moments.append(RunFolder(shutil.copytree(folder.path, tmp_path / str(len(moments)))))
            return operation(*arguments)

        monkeypatch.setattr(Path, name, after_a_copy)
    save(folder, 30, "A")
    monkeypatch.undo()

    found = [steps_of(Shelf(moment).choose()) for moment in moments]
    assert [steps for steps, _ in itertools.groupby(found)] == [{"A": 20, "B": 20}, {"A": 30, "B": 30}]
    for moment in moments:
        save(moment, 40)
        assert steps_of(Shelf(moment).latest()) == {"A": 40, "B": 40}
        assert not moment.pending.exists() and not list(moment.path.rglob("*.partial"))


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["", "", "A", "B", "AB"]), min_size=1, max_size=9), st.integers(0, 2))
def test_every_kept_checkpoint_has_its_companions_and_nothing_else_stays(tmp_path_factory, saves, keep):
    folder = RunFolder(tmp_path_factory.mktemp("run"))
    for step, numbered in enumerate(saves, start=1):
        save(folder, step, numbered, keep=keep)
    kept = {name: [step for step, due in enumerate(saves, start=1) if name in due][-keep:] for name in "AB"}
    live = {*kept["A"], *kept["B"], len(saves), max(len(saves) - 1, 1)}
    for name in "AB":
        numbered = [f"{name}-{step}{suffix}" for step in kept[name] for suffix in (".pt", ".onnx")]
        others = [f"autosave-{step}-{step}.pt" for step in live - set(kept[name])]
        assert names(folder, name) == sorted(["checkpoint.pt", *numbered, *others])
        assert list(Status(folder).listed(name)) == kept[name]
    for step in live:
        choice = Shelf(folder).find(str(step))
        assert steps_of(choice) == {"A": step, "B": step}
        assert choice["A"].label.curriculum.lessons == {"wind": step}


def test_damage_falls_back_to_the_twin_and_then_for_all_to_the_save_before(folder):
    for step in (10, 20):
        save(folder, step)
    flip_a_bit(folder.checkpoint("A"))
    assert steps_of(Shelf(folder).choose()) == steps_of(Shelf(folder).find("20")) == {"A": 20, "B": 20}
    folder.autosave("A", 20, 2).write_bytes(b"")
    assert steps_of(Shelf(folder).choose()) == {"A": 10, "B": 10}
    with pytest.raises(TrainerError, match="saved with it, is damaged"):
        Shelf(folder).find(str(folder.autosave("B", 20, 2)))
    flip_a_bit(folder.autosave("A", 10, 1))
    with pytest.raises(TrainerError, match=r"Every checkpoint in .*A is damaged"):
        Shelf(folder).choose()


def test_a_checkpoint_that_the_user_copied_into_place_is_taken(folder):
    for step in (10, 20):
        save(folder, step, "AB")
    shutil.copy(folder.numbered("A", 10, ".pt"), folder.checkpoint("A"))
    assert steps_of(Shelf(folder).choose()) == {"A": 10, "B": 20}


def test_a_behavior_that_is_absent_from_a_save_stays_as_it_was(folder):
    save(folder, 10)
    before = names(folder, "B")
    for step in (20, 30, 40):
        save(folder, step, "A", behaviors="A")
    assert steps_of(Shelf(folder).find("30")) == {"A": 30, "B": 10} and names(folder, "B") == before


@pytest.mark.parametrize("name", ["A/checkpoint.pt", "A.onnx", "run_logs/training_status.json"])
def test_a_file_that_is_held_open_does_not_break_a_save(folder, name):
    save(folder, 10)
    notices = []
    with held(folder.path / name):
        models = save(folder, 20, "AB", emit=notices.append)
    assert steps_of(Shelf(folder).choose()) == {"A": 20, "B": 20} and models["A"].read_bytes() == b"model 20"
    assert [name in notice.text for notice in notices if notice.is_warning] == [True]
    save(folder, 30)
    assert torch.load(folder.checkpoint("A"))["step"] == 30 and not folder.pending.exists()


@pytest.mark.parametrize("name", ["A-10.pt", "A-20.pt", "checkpoint.pt", "autosave-30-3.pt"])
def test_a_checkpoint_that_cannot_even_be_read_breaks_no_save_and_keeps_its_companions(folder, name):
    for step in (10, 20):
        save(folder, step, "A")
    with refusing(Path, "open", folder.path / "A" / name):
        for step in (30, 40, 50):
            save(folder, step)
    for step in (10, 20, 50):
        assert steps_of(Shelf(folder).find(str(step))) == {"A": step, "B": step}
    assert steps_of(Shelf(folder).choose()) == {"A": 50, "B": 50}


def test_the_users_copy_of_a_behaviors_folder_is_no_part_of_the_run(folder):
    save(folder, 10)
    shutil.copytree(folder.of_behavior("A"), folder.path / "A - Copy")
    assert Shelf(folder).behaviors == ["A", "B"] and not any("Copy" in str(p) for p in folder.learned_files())
    shutil.rmtree(folder.of_behavior("A"))
    assert Shelf(folder).behaviors == ["A - Copy", "B"]


def test_what_going_back_puts_in_the_trash_is_a_whole_run(folder, tmp_path):
    save(folder, 10, "AB")
    save(folder, 20, "A", behaviors="A")
    flags = {"results_dir": str(tmp_path), "run_id": "run", "checkpoint": "10"}
    folder.configuration.write_text("default_settings: {}")
    chosen = load_settings(None, [Override(key, value, "") for key, value in flags.items()])
    claim_folder(chosen, folder, StartingPoint(chosen, folder, print), print)
    (discarded,) = tmp_path.with_name(f"{tmp_path.name}-trash").glob("*/run")
    assert steps_of(Shelf(folder).choose()) == {"A": 10, "B": 10}
    assert steps_of(Shelf(RunFolder(discarded)).choose()) == {"A": 20, "B": 10}


def test_going_back_leaves_later_best_models_behind_and_loses_none(folder, tmp_path):
    for step in (10, 20):
        save(folder, step, "AB")
    for behavior, step in (("A", 5), ("B", 15)):
        write_best(folder, behavior, b"best", Score(1.0, "mean reward", 100, step, {}))
    folder.configuration.write_text("default_settings: {}")
    flags = {"results_dir": str(tmp_path), "run_id": "run", "checkpoint": "10"}
    chosen = load_settings(None, [Override(key, value, "") for key, value in flags.items()])
    claim_folder(chosen, folder, StartingPoint(chosen, folder, print), print)
    (discarded,) = tmp_path.with_name(f"{tmp_path.name}-trash").glob("*/run")
    assert [read_best(RunFolder(discarded), behavior).step for behavior in "AB"] == [5, 15]
    assert read_best(folder, "A").step == 5 and not folder.best_model("B").exists()


def test_a_save_that_fails_for_one_behavior_leaves_nothing_of_itself(folder):
    save(folder, 10, "AB", keep=1)
    before = names(folder, "A")
    with held(folder.numbered("B", 20, ".pt")), pytest.raises(OSError):
        save(folder, 20, "AB", keep=1)
    assert names(folder, "A") == before and folder.model("A").read_bytes() == b"model 10"


def test_a_checkpoint_that_the_run_never_listed_is_not_pruned(folder):
    save(folder, 10, "A", keep=1)
    folder.numbered("A", 5, ".pt").write_bytes(b"mine")
    save(folder, 20, "A", keep=1)
    assert folder.numbered("A", 5, ".pt").exists() and not folder.numbered("A", 10, ".pt").exists()


def play_and_save(training, folder, numbered=()):
    for _ in range(8):
        training.respond(make_steps(make_spec(), AGENTS))
    snapshot = training.learners["Test"].snapshot(Standing(Progress(training.director.brains["Test"].step)))
    SaveWriter(folder, training.events.append).write({"Test": snapshot}, numbered, CurriculumState())
    return {path.name: path.stat().st_mtime_ns for path in folder.replay("Test").glob("*")}


def test_a_save_writes_only_new_experience_and_each_kept_checkpoint_keeps_its_own(folder):
    training = training_with("sac", buffer_size=500, keep_checkpoints=1)
    files = [play_and_save(training, folder, ["Test"] if count == 2 else []) for count in range(9)]
    for before, now in itertools.pairwise(files[1:]):
        assert len(now.items() - before.items()) == 1
    listed = {name for stored in Shelf(folder).checkpoints for name in stored.label.replay_files}
    assert listed == files[-1].keys() >= files[2].keys() and not files[3].keys() <= listed


def test_a_disk_too_full_for_the_replay_still_gets_the_weights(folder, monkeypatch):
    training = training_with("sac")
    for _ in range(2):
        before = play_and_save(training, folder)

    def refuse(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full_disk:
        full_disk.setattr(replay_files, "write_atomically", refuse)
        assert play_and_save(training, folder) == before
    assert (
        steps_of(Shelf(folder).choose()) == {"Test": 768} and "without the newest" in training.notices()[-1]
    )
    play_and_save(training, folder)
    spans = [file[1:] for file in torch.load(folder.checkpoint("Test"))["replay"]["files"]]
    assert spans[0][0] == 0 and all(first[1] == second[0] for first, second in itertools.pairwise(spans))
