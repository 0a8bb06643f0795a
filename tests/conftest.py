import os

import pytest
from hypothesis import settings

from tests.support.command import Command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_folders(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("user"))


@pytest.fixture
def command(tmp_path):
    """The installed trainer-learn, run in an empty folder."""
    command = Command(tmp_path)
    yield command
    command.kill_all()
