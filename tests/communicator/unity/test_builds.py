import pytest

from communicator.errors import GameError
from communicator.unity.builds import find_executable


@pytest.mark.parametrize(
    ("platform", "given", "files"),
    [
        ("linux", "Game", ["Game.x86_64", "Game.x86"]),
        ("linux", "Game.x86", ["Game.x86", "Game.x86_64"]),
        ("linux", "Game.exe", ["Game"]),
        ("linux", "my.app.builds/Game v1.2", ["my.app.builds/Game v1.2.x86_64"]),
        ("darwin", "Game.app", ["Game.app/Contents/MacOS/Game", "Game.app/Contents/MacOS/A"]),
        ("darwin", "Game", ["Game.app/Contents/MacOS/Product Name"]),
        ("win32", "Game", ["Game.exe"]),
        ("win32", "Build", ["Build/Zombies.exe", "Build/UnityCrashHandler64.exe"]),
    ],
)
def test_finds_the_first_of_these_files(tmp_path, platform, given, files):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_executable(str(tmp_path / given), platform) == tmp_path / files[0]


def test_a_missing_build_says_what_was_looked_for(tmp_path):
    with pytest.raises(GameError, match=r"Game\.exe"):
        find_executable(str(tmp_path / "Game"), "win32")
