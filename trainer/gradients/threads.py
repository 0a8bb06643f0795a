"""How an update uses the cores. It follows from sizes and never from timing, so a seed decides the run.

torch can divide each operation among threads, which pays only for large ones. Networks that do not depend on
each other can learn side by side, which pays as soon as operations outlast the Python between them.
"""

import concurrent.futures
from collections.abc import Callable
from typing import Any

import torch

# Multiplications in the actor's forward pass over one minibatch.
_PRODUCTS_TO_SPLIT, _PRODUCTS_PER_THREAD, _PRODUCTS_THAT_FILL_THREADS = 8e6, 30_000_000, 120e6
_PRODUCTS_THAT_OUTLAST_GAMES = 600e6  # then games wait through most of an update, however far they may play
_MAX_THREADS = 8
_MAX_PARTS = 3


class Threads:
    def __init__(
        self,
        products: int = 0,
        cores: int = 1,
        has_parts: bool = False,
        is_beside_games: bool = False,
        is_real_time: bool = False,
    ) -> None:
        """`is_beside_games`: they may play on through all of each update."""
        # Threads that share a core with a game wait for each other, and middling operations gain little.
        enough = _PRODUCTS_THAT_OUTLAST_GAMES if is_beside_games else _PRODUCTS_THAT_FILL_THREADS
        takes_all = has_parts or products >= enough
        cores -= is_real_time or not takes_all
        self._whole = max(1, min(products // _PRODUCTS_PER_THREAD, cores, _MAX_THREADS))
        self._each = max(1, min(self._whole, cores // 2))
        gains = products < _PRODUCTS_THAT_FILL_THREADS or self._each == self._whole
        self.is_split = has_parts and cores > 1 and products >= _PRODUCTS_TO_SPLIT and gains
        # No more parts at once than cores, since the games may be waiting for the first.
        self._pool = concurrent.futures.ThreadPoolExecutor(min(max(cores, 2), _MAX_PARTS) - 1)

    def take(self) -> None:
        """At the start of an update, since another behavior's may have set another count."""
        torch.set_num_threads(self._whole)

    def run(self, first: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
        """The parts must give the same in any order. All have ended when this returns or raises."""
        if not (self.is_split and others):
            return [part() for part in (first, *others)]
        futures = [self._pool.submit(self._narrowly, part) for part in others]
        try:
            result = self._narrowly(first)
        finally:
            concurrent.futures.wait(futures)
            self.take()
        return [result, *(future.result() for future in futures)]

    def _narrowly(self, part: Callable[[], Any]) -> Any:
        torch.set_num_threads(self._each)
        return part()
