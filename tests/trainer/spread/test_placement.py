import contextlib
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer.config.settings import EnvSettings
from trainer.errors import TrainerError
from trainer.games.choosing import Extras
from trainer.spread.luggage import Luggage
from trainer.spread.parcel import Parcel
from trainer.spread.placement import collectors_for, games_for_each_actor, place_games, shares_of


def test_collectors_by_hand():
    assert [collectors_for(16, cores) for cores in (2, 4, 6, 8, 16, 64)] == [0, 1, 2, 3, 7, 8]
    assert collectors_for(2, 64) == 1


def test_games_for_each_actor_by_hand():
    cases = [(100, [16, 16]), (100, [6, 12]), (100, [2, 8]), (4, [8, 8]), (1, [8, 8]), (100, [7]), (9, [])]
    assert [games_for_each_actor(*case) for case in cases] == [4, 3, 2, 2, 1, 1, 1]


@given(st.integers(1, 1024), st.integers(1, 64))
def test_each_game_has_one_collector(game_count, collector_count):
    shares = shares_of(game_count, collector_count)
    assert [game for share in shares for game in share] == list(range(game_count))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ray": "local"}, "the Editor"),
        ({"ray": "local", "env_path": "game", "real_time": True}, "--real-time"),
        ({"ray": "somewhere", "env_path": "game"}, "HOST:PORT"),
        ({"ray": "127.0.0.1:1", "env_path": "game"}, "Nothing answers"),
    ],
)
def test_what_ray_cannot_do_is_refused_at_once(settings, words):
    with pytest.raises(TrainerError, match=words), contextlib.ExitStack() as cleanup:
        place_games(EnvSettings(**settings), Extras(), cleanup)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder with a build among private files."""
    home = tmp_path / "home"
    files = [
        "G[1].x86_64",
        "G[1]_Data/a/level0",
        "UnityPlayer.so",
        "diary.txt",
        "mine.py",
        "pack/x.png",
        "keys/id",
    ]
    for name in files:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(name)
    (home / "G[1].x86_64").chmod(0o755)
    monkeypatch.chdir(home)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return home


@pytest.mark.skipif(sys.platform != "linux", reason="the build is one for Linux")
def test_only_the_build_travels_and_only_to_a_node_that_cannot_see_it(home):
    luggage = Luggage.of(EnvSettings(env_path="G[1]"))
    build, pieces = luggage.build, list(luggage.build.pieces())
    assert not luggage.working_folder.entries
    assert [entry.name for entry in build.entries] == ["G[1].x86_64", "G[1]_Data/a/level0", "UnityPlayer.so"]
    assert build.local_folder(None) == home
    (home / "UnityPlayer.so").write_text("another version")
    copy = build.local_folder(pieces)
    assert (copy / "UnityPlayer.so").read_text() == "UnityPlayer.so"
    assert os.access(copy / luggage.executable, os.X_OK)
    assert build.local_folder(None) == copy
    with pytest.raises(TrainerError, match="changed while it was sent"):
        list(build.pieces())


def test_a_python_game_brings_its_package_and_the_modules_beside_it(home):
    luggage = Luggage.of(EnvSettings(env_path="python:pack.game:make"), files=["../outside", "diary.txt"])
    assert [entry.name for entry in luggage.working_folder.entries] == ["diary.txt", "mine.py", "pack/x.png"]


def test_a_copy_that_was_cut_short_is_made_again(home):
    (home / "large").write_bytes(content := os.urandom(2**23 + 5))
    (home / "empty").touch()
    parcel = Parcel.of(home, ["large", "empty"])
    pieces = list(parcel.pieces())
    (home / "large").unlink()

    def cut_short():
        yield from pieces[:2]
        raise EOFError

    with pytest.raises(EOFError):
        parcel.local_folder(cut_short())
    copy = parcel.local_folder(pieces)
    assert ((copy / "large").read_bytes(), (copy / "empty").read_bytes()) == (content, b"")
