"""Things that go wrong with files."""

import contextlib
import errno
import zipfile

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
    """In the archive's largest member, where torch itself would not notice."""
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        largest = max(archive.infolist(), key=lambda member: member.compress_size)
    content[largest.header_offset + 200 + largest.compress_size // 2] ^= 1  # past the header and its padding
    path.write_bytes(content)
