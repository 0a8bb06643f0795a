"""Things that are not part of the project. Tests that need one are skipped without it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("TRAINER_CORPUS", ROOT.parent / "shared" / "corpus"))
PEER = Path(os.environ.get("TRAINER_PEER", "no-peer")).absolute() / "bin"

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="TRAINER_CORPUS names no folder of others' configs"
)
needs_mlagents_envs = pytest.mark.skipif(
    not (PEER / "python").exists(), reason="TRAINER_PEER names no environment with mlagents_envs 1.1.0"
)
needs_mlagents_learn = pytest.mark.skipif(
    not (PEER / "mlagents-learn").exists(), reason="TRAINER_PEER names no environment with mlagents-learn"
)
needs_posix = pytest.mark.skipif(os.name != "posix", reason="uses a shell script or a POSIX signal")
