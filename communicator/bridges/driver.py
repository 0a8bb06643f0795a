"""Steps a world from a thread, so that to the trainer it is one more game that pushes."""

import threading
import time
from collections.abc import Callable, Sequence

from communicator.bridges.world import Exchange
from communicator.errors import GameError, MessageRefused
from communicator.game import Actions, Orders, Responder

Advance = Callable[[Sequence[Actions] | None, Orders | None], Exchange]

_SECONDS_TO_END_A_STEP = 5.0


class WorldGone(Exception):
    """Its process has ended. Whoever watches that process says why."""


class Driver:
    def __init__(self, advance: Advance, responder: Responder, on_end: Callable[[], None]) -> None:
        self.failure: Exception | None = None
        self.refusal: str | None = None
        self.is_connected = self.is_stopping = self.game_has_quit = False
        self.exchange_count, self.seconds_played = 0, 0.0
        self.silent_since: float | None = time.monotonic()
        self._advance, self._responder, self._on_end = advance, responder, on_end
        self._thread = threading.Thread(target=self._run, name="game driver", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.is_stopping = True
        self._thread.join(_SECONDS_TO_END_A_STEP)

    def _run(self) -> None:
        try:
            self._play()
        except WorldGone:
            pass
        except SystemExit:  # as games do when their window is closed
            self.game_has_quit = True
        except MessageRefused as error:
            self.refusal = str(error)
        except Exception as error:  # raised again by whoever supervises the game
            self.failure = error
        finally:
            self._on_end()

    def _play(self) -> None:
        responder, known = self._responder, set()
        responder.forget_agents()
        exchange, began_at = self._advance(None, responder.take_orders()), time.monotonic()
        while not self.is_stopping:
            self.silent_since = None
            for steps in exchange.steps:
                if (steps.behavior, steps.team) not in known:
                    known.add((steps.behavior, steps.team))
                    responder.check(steps)
            actions = responder.respond(exchange.steps)
            if exchange.verdicts:
                responder.settle(exchange.verdicts)
            for notice in exchange.notices:
                responder.notify(*notice)
            if exchange.stats:
                responder.record_stats(exchange.stats)
            orders = responder.take_orders()
            self.silent_since = now = time.monotonic()
            self.is_connected = True
            if exchange.steps:
                began_at = began_at if self.exchange_count else now
                self.exchange_count, self.seconds_played = self.exchange_count + 1, now - began_at
            exchange = self._advance(actions, orders)


class LocalGame:
    """Environments that the caller has made. They stay in this process, and stay open afterwards."""

    def __init__(self, advance: Advance) -> None:
        self._advance = advance

    def start(self, responder: Responder) -> None:
        self._driver = Driver(self._advance, responder, lambda: None)

    def is_running(self) -> bool:
        if self._driver.failure or self._driver.refusal:
            raise self._driver.failure or GameError(self._driver.refusal)
        return not self._driver.game_has_quit

    def ask_to_quit(self) -> None:
        self._driver.is_stopping = True

    def close(self) -> None:
        self._driver.close()
