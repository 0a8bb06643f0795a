"""Stations as Ray actors."""

import atexit
import contextlib
import importlib.util
import logging
import os
import queue
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from trainer.cores import usable_cores
from trainer.errors import TrainerError
from trainer.spread.links import Lost
from trainer.spread.station import Station

LOCAL = "local"
_SECONDS_TO_CONNECT, _SECONDS_TO_JOIN = 10, 30


class Cluster:
    def __init__(self, ray: Any, is_local: bool) -> None:
        self._ray, self._is_local = ray, is_local
        self._actor_class = ray.remote(Station)

    def node_cpus(self) -> list[int]:
        """Of the nodes that offer any."""
        if self._is_local:
            return [usable_cores()]
        counts = [int(node["Resources"].get("CPU", 0)) for node in self._ray.nodes() if node["Alive"]]
        return [count for count in counts if count]

    def open_link(self, cpus: int) -> "RayLink":
        """Its first swap waits until some node has that many free."""
        options = {"num_cpus": 0 if self._is_local else cpus, "scheduling_strategy": "SPREAD"}
        return RayLink(self._ray, self._actor_class.options(**options).remote())


class RayLink:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray, self._actor = ray, actor

    def swap(self, answer: bytes) -> bytes:
        try:
            return self._ray.get(self._actor.swap.remote(answer))
        except self._ray.exceptions.RayError as error:
            if "No module named" in str(error):
                missing = str(error).rpartition("No module named")[2].split()[0]
                raise TrainerError(
                    f"A node lacks the module {missing}. Install the trainer with its cluster extra in the "
                    "environment that Ray runs in, on every node."
                ) from None
            raise Lost("Ray has lost its process or its node") from error

    def close(self) -> None:
        if self._ray.is_initialized():
            self._ray.kill(self._actor)


@contextlib.contextmanager
def connected(address: str) -> Iterator[Cluster]:
    if not importlib.util.find_spec("ray"):
        raise TrainerError('--ray needs Ray. In the trainer\'s folder, run: pip install ".[cluster]"')
    if address not in (LOCAL, "auto"):
        _require_an_answer(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    if ray.is_initialized():  # by the program that calls us, which also ends it
        yield Cluster(ray, address == LOCAL)
        return
    with _keeping_our_signal_handler():
        _start_here(ray) if address == LOCAL else _join(ray, address)
    try:
        yield Cluster(ray, address == LOCAL)
    finally:
        ray.shutdown()


def _start_here(ray: Any) -> None:
    # Without clusters, Ray's processes listen on loopback alone.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and statistics off, that server asks cloud providers' metadata addresses
        # where it is. Ray has no switch for it.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(LOCAL, num_cpus=0, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)


def _join(ray: Any, address: str) -> None:
    """From a thread, since Ray tries for many minutes if something else answers at that address."""
    outcomes = queue.SimpleQueue[str]()

    def join() -> None:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            outcomes.put("")
        except Exception as error:  # of many classes
            outcomes.put(" ".join(f"{error}".split()) or repr(error))

    threading.Thread(target=join, daemon=True).start()
    try:
        cause = outcomes.get(timeout=_SECONDS_TO_JOIN)
    except queue.Empty:
        atexit.unregister(ray.shutdown)  # which would wait for that thread
        cause = f"it has not let us in after {_SECONDS_TO_JOIN} seconds."
    if cause:
        raise TrainerError(
            f"Cannot join the Ray cluster at {address}: {cause}\nGive the address that 'ray start --head' "
            "printed, and run this on one of the nodes, with the head's token and its versions of Python "
            "and Ray."
        )


def _require_an_answer(address: str) -> None:
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _SECONDS_TO_CONNECT).close()
    except ValueError:
        raise TrainerError(
            f"--ray {address}: give local, auto, or HOST:PORT such as 10.0.0.5:6379."
        ) from None
    except OSError as error:
        raise TrainerError(
            f"Nothing answers at {address} ({error.strerror or error}). Start Ray there with "
            "'ray start --head', or check the address and the firewall."
        ) from None


@contextlib.contextmanager
def _keeping_our_signal_handler() -> Iterator[None]:
    """Ray's own would end the process without a save."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
