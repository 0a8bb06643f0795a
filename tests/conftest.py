import os

import pytest
from hypothesis import settings

from tests.support.command import Command
from tests.support.desk import opened_desk

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# Idle threads of torch and numpy would spin on the core of the other process of tests.
os.environ |= {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of several hundred processes compiles the source


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_folders(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("user"))


@pytest.fixture
def command(tmp_path):
    """The installed trainer-learn, run in an empty folder."""
    command = Command(tmp_path)
    yield command
    command.kill_all()


@pytest.fixture
def desk(monkeypatch):
    """The windowed game, on a virtual screen that is every new process's DISPLAY."""
    with opened_desk(monkeypatch) as desk:
        yield desk
