"""Opens the sockets that a game can dial."""

import contextlib
import socket

from communicator.errors import GameError

_TRIES_FOR_A_FREE_PORT = 20


def usable_addresses(host: str | None) -> list[str]:
    # Unity dials "localhost", which may resolve to either. Some machines have IPv6 switched off.
    candidates = ["127.0.0.1", "::1"] if host in (None, "localhost") else [str(host).strip("[]")]
    usable = []
    for address in candidates:
        with contextlib.suppress(OSError, UnicodeError), _listen(address, 0):
            usable.append(address)
    if not usable:
        raise GameError(f"Cannot listen on {candidates[0]}. Give --host an address of this machine.")
    return usable


def listen_on_all(addresses: list[str], port: int) -> list[socket.socket]:
    """The same port on every address, or nothing. Port 0 stands for any."""
    for _ in range(1 if port else _TRIES_FOR_A_FREE_PORT):
        with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
            first = opened.enter_context(_listen(addresses[0], port))
            others = [
                opened.enter_context(_listen(address, first.getsockname()[1])) for address in addresses[1:]
            ]
            opened.pop_all()
            return [first, *others]
    return []


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, dualstack_ipv6=address == "::")
