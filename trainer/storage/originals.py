"""Keeps what mlagents-learn wrote, which it could not open again once this trainer has resumed the run."""

import contextlib
import filecmp
import zipfile
from itertools import chain, count
from pathlib import Path

from trainer.storage.files import PARTIAL, write_atomically
from trainer.storage.folder import RunFolder
from trainer.storage.labels import ZIP_ERRORS

_ORIGINALS = "mlagents-original"


def is_from_mlagents(checkpoint: Path) -> bool:
    """Told without torch, from the name of a tensor that only its checkpoints have."""
    with contextlib.suppress(*ZIP_ERRORS, OSError), zipfile.ZipFile(checkpoint) as archive:
        indexes = [name for name in archive.namelist() if name.endswith("/data.pkl")]
        return any(b"_GlobalSteps__global_step" in archive.read(name) for name in indexes)
    return False


def keep_originals(folder: RunFolder) -> Path | None:
    """Copies what this trainer will replace or prune. Returns any new folder."""
    copies = list(folder.path.glob(f"{_ORIGINALS}*"))

    def is_kept(path: Path) -> bool:
        twins = (copy / path.relative_to(folder.path) for copy in copies if copy.suffix != PARTIAL)
        return any(twin.is_file() and filecmp.cmp(twin, path, shallow=False) for twin in twins)

    saved = [path for path in folder.learned_files() if path.suffix in (".pt", ".onnx")]
    if all(map(is_kept, filter(is_from_mlagents, saved))):
        return None
    # mlagents-learn may have been used on the folder again since the first copy.
    names = chain([_ORIGINALS], (f"{_ORIGINALS}-{number}" for number in count(2)))
    target = next(folder.path / name for name in names if folder.path / name not in copies)
    partial = target.with_suffix(PARTIAL)
    for path in filter(Path.is_file, [*saved, folder.configuration, *folder.logs.glob("*.*")]):
        write_atomically(partial / path.relative_to(folder.path), path.read_bytes())
    return partial.rename(target)
