"""Things that go wrong with files."""

import contextlib
import errno

import pytest


@contextlib.contextmanager
def held(path):
    """No system lets a folder be opened for writing, as Windows does not a file that Excel has open."""
    aside = path.with_name("aside")
    path.open("a").close()
    path.rename(aside)
    path.mkdir()
    yield
    path.rmdir()
    aside.rename(path)


@contextlib.contextmanager
def refusing(owner, function, path):
    """As when a program on Windows shares a file with nobody. Permissions would not stop root."""
    original = getattr(owner, function)

    def guarded(first, *arguments, **keywords):
        if first == path:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return original(first, *arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, function, guarded)
        yield


def flip_a_bit(path):
    """In the middle, where torch itself would not notice."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
