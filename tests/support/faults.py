"""Things that go wrong with files."""

import contextlib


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


def flip_a_bit(path):
    """In the middle, where torch itself would not notice."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
