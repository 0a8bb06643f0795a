"""Plays a screen game, episode after episode, at its fixed rate."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from communicator.bridges.world import Exchange
from communicator.game import DROPPED, Actions, Aggregation, Orders, Stat
from communicator.priority import prompt_answers
from communicator.screen.album import Album
from communicator.screen.clock import Clock
from communicator.screen.controls import Controls
from communicator.screen.desktops import open_desktop
from communicator.screen.episode import Episode
from communicator.screen.eyes import Eyes
from communicator.screen.hands import Hands
from communicator.screen.listening import Person
from communicator.screen.outbox import Outbox
from communicator.screen.plan import Plan
from communicator.screen.readers import Reader
from communicator.screen.routines import Routines, Script
from communicator.screen.window import GameWindow, Obstacle
from communicator.timing import timing_stats

# A step that is this late has a gap before it, and not just a slow frame.
_STALL_SECONDS, _STALL_FRAMES = 0.5, 2
_SECONDS_BETWEEN_TRIES = 0.2
_LONGEST_NAP = 0.1
_SECONDS_UNTIL_STUCK = 20.0
_SECONDS_BETWEEN_READINGS = 0.005


class ScreenWorld:
    def __init__(self, plan: Plan, picture_folder: Path, is_played_by_hand: bool) -> None:
        self._plan, self._controls, self._outbox = plan, Controls(plan), Outbox()
        self._readers = [Reader(name, detector) for name, detector in plan.detectors.items()]
        self._window = GameWindow(plan, open_desktop())
        self._hands = Hands(plan, self._window)
        self._person = Person(plan.agents_inputs.buttons) if is_played_by_hand else None
        self._routines = Routines(self._window, self._hands, self._readers, self._outbox)
        self._eyes, self._album = Eyes(plan, self._controls), Album(plan, picture_folder)
        self._reading_thread = ThreadPoolExecutor(1)
        self._stall_seconds = max(_STALL_SECONDS, _STALL_FRAMES / plan.rate)
        self._paid: Any = Counter()  # in this episode, by detector
        self._has_acted = False
        self._script = self._play()

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with (
            self._hands.watched(),
            self._person.heard() if self._person else contextlib.nullcontext(),
            prompt_answers(),
        ):
            yield

    def advance(self, actions: Sequence[Actions] | None, orders: Orders | None) -> Exchange:
        return self._script.send(actions)

    def _play(self) -> Script[None]:
        self._outbox.say(f"{self._plan.stop_key.upper()} pauses the game at any time.")
        while True:
            episode = yield from self._open_episode()
            try:
                yield from self._play_episode(episode)
            except Obstacle as obstacle:
                episode.interrupt(str(obstacle))
            self._hands.let_go()
            while episode.start_reading():
                yield from self._routines.wait(_SECONDS_BETWEEN_READINGS)
            self._close_episode(episode)
            yield self._outbox.take()
            if episode.end and episode.end.needs_reset:
                yield from self._routines.perform(self._plan.reset)

    def _open_episode(self) -> Script[Episode]:
        """Once the game shows neither a menu nor an ending."""
        since = time.perf_counter()
        while True:
            frame = yield from self._routines.clear_frame()
            episode = Episode(self._plan, self._readers, self._reading_thread, frame)
            is_done, menu = episode.opening.is_done, episode.opening.menu
            if not (is_done or menu):
                return episode
            if time.perf_counter() - since > _SECONDS_UNTIL_STUCK:
                what, steps = (f"the menu '{menu}'", "its 'recover'") if menu else ("an ending", "'reset'")
                self._outbox.say(f"The game still shows {what}. Check the steps under {steps}.", True)
            yield from self._routines.perform(
                self._plan.detectors[menu].recover or () if menu else self._plan.reset
            )
            yield from self._routines.wait(_SECONDS_BETWEEN_TRIES)

    def _play_episode(self, episode: Episode) -> Script[None]:
        self._eyes.begin_episode()
        plan, clock, last_actions, previous = self._plan, Clock(self._plan.rate), self._controls.idle, None
        while True:
            frame = self._window.look()
            self._require_no_gap(clock)
            self._hands.require_free()
            if self._person:
                held = self._person.take(frame.box)
                last_actions = self._controls.idle if previous is None else self._controls.nearest(held)
            pixels = frame.thinned(plan.region, plan.size)
            steps = self._eyes.record(pixels, last_actions)
            episode.see(
                frame, previous is None or not np.array_equal(pixels, previous), steps.observations[0][0]
            )
            answers = yield self._outbox.take(steps)
            if episode.end:
                return
            last_actions, previous = answers[0], pixels
            self._act(last_actions, clock)
            episode.start_reading()
            if episode.end:
                return
            self._settle(episode)
            clock.advance(time.perf_counter())
            # In short naps, so that a trainer that has gone is noticed while keys can still be let go.
            yield from self._routines.wait(clock.seconds_left - _LONGEST_NAP)
            time.sleep(clock.seconds_left)

    def _act(self, actions: Actions, clock: Clock) -> None:
        is_first, self._has_acted = not self._has_acted, True
        if is_first and clock.lateness > clock.period:
            raise Obstacle  # it has waited for the networks to be built, which is no news
        self._require_no_gap(clock)
        if not self._person:
            self._hands.hold(self._controls.inputs(actions), clock.period + self._stall_seconds)
        self._note_latency(clock)

    def _note_latency(self, clock: Clock) -> None:
        self._outbox.stats += timing_stats(clock.lateness, clock.period)

    def _require_no_gap(self, clock: Clock) -> None:
        if clock.lateness > self._stall_seconds:
            self._note_latency(clock)
            raise Obstacle("the trainer was held up")

    def _settle(self, episode: Episode) -> None:
        for entry in episode.take_settled():
            self._outbox.verdicts.append(entry.verdict)
            if not episode.end or episode.end.frame > 0:  # or else it had no step
                self._album.offer(entry)
            if entry.kind != DROPPED:
                self._paid.update(entry.by_detector)

    def _close_episode(self, episode: Episode) -> None:
        assert episode.end
        self._settle(episode)
        paid, self._paid, cause = self._paid, Counter(), episode.end.cause
        if cause:
            self._outbox.say(f"The episode was interrupted: {cause}.")
        if episode.end.frame > 0:
            self._outbox.stats.append(Stat("Screen/Interruptions", float(bool(cause)), Aggregation.SUM))
            for name, one in self._plan.detectors.items():
                if one.reward or one.reward_on_fall or one.function:
                    self._outbox.stats.append(Stat(f"Screen/Paid by {name}", paid[name], Aggregation.AVERAGE))
