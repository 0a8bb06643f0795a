import shutil

import pytest

from tests.support.faults import refusing
from trainer.storage import trash


def discard(results, size):
    path = results / "run" / "checkpoint.pt"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    trash.make_room(entry := trash.discard(results, [path], []))
    return entry


def test_the_oldest_entries_go_when_it_is_full_and_the_newest_always_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(trash, "MAX_BYTES", 100)
    results, entries = tmp_path / "results", []
    for day, size in enumerate([40, 40, 40], start=1):
        entry = discard(results, size)
        entries.append(entry.rename(entry.with_name(f"2020-01-0{day}{entry.name[10:]}")))
    (mine := entry.with_name("mine")).mkdir()
    assert [entry.exists() for entry in entries] == [False, True, True]
    assert (discard(results, 500) / "run" / "checkpoint.pt").stat().st_size == 500
    assert not any(entry.exists() for entry in entries) and mine.parent == tmp_path / "results-trash"
    assert mine.exists()


def test_if_one_file_cannot_be_moved_none_is(tmp_path):
    results = tmp_path / "results"
    (results / "A").mkdir(parents=True)
    paths = [results / "first", results / "A" / "second"]
    for path in paths:
        path.write_text(path.name)
    with refusing(shutil, "move", paths[1]), pytest.raises(PermissionError):
        trash.discard(results, paths, [])
    assert [path.read_text() for path in paths] == ["first", "second"]
    assert [path.name for path in (tmp_path / "results-trash").iterdir()] == [".gitignore"]
