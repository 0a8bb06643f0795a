import os

import pytest
from hypothesis import settings

from tests.support.command import Command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")


@pytest.fixture
def command(tmp_path):
    """The installed trainer-learn, run in an empty folder."""
    command = Command(tmp_path)
    yield command
    command.kill_all()
