"""Keeps a run's outposts going: one thread talks to each, and replaces it if it is lost."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from communicator.restarts import MAX_FALSE_STARTS, PLAYING_SECONDS
from trainer.collect.director import Director
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Notice
from trainer.games.choosing import Extras
from trainer.games.python_games import registered_here
from trainer.spread.liaison import Liaison
from trainer.spread.links import Link, Lost, have_done
from trainer.spread.luggage import Luggage
from trainer.spread.outpost import Assignment
from trainer.spread.placement import Placement
from trainer.spread.station import Arrived
from trainer.storage.folder import RunFolder

_SECONDS_TO_QUIT = 8.0  # its games have five of them
_SECONDS_TO_FIND_ROOM = 15.0
_SHARE_OF_TIMEOUT, _LEAST_SILENCE = 1 / 3, 5.0  # an outpost reports several times a second
_LONGEST_GAP_IN_WATCH = 1.0  # a longer one means that the trainer was suspended, or the machine slept


@dataclass
class _Post:
    """The place of one outpost, and of those that replace it."""

    games: range
    link: Link | None = None
    liaison: Liaison | None = None
    has_arrived: bool = False
    seconds_waited: float | None = 0.0  # for its next question; None while that is being answered
    is_known_to_wait: bool = False  # for room on the cluster
    fell_silent: bool = False

    @property
    def title(self) -> str:
        return f"games {self.games[0]} to {self.games[-1]}" if self.games[1:] else f"game {self.games[0]}"


class Fleet:
    def __init__(
        self, placement: Placement, settings: RunSettings, seed: int, extras: Extras, director: Director
    ) -> None:
        env = settings.env_settings
        self._placement, self._env, self._seed, self._director = placement, env, seed, director
        self._settings = RunSettings(env_settings=env, engine_settings=settings.engine_settings)
        self._factory = extras.game or registered_here(str(env.env_path))
        self._log_folder = str(RunFolder(settings.checkpoint_settings.run_path).logs.absolute())
        self._emit = director.collector.emit
        self._posts = [_Post(games) for games in placement.shares]
        self._threads = [threading.Thread(target=self._keep, args=[one], daemon=True) for one in self._posts]
        self._numbers, self._active = itertools.count(), set[int]()
        self._failure: Exception | None = None
        self._stopped_at: float | None = None
        self._checked_at = time.monotonic()

    @contextlib.contextmanager
    def started(self, cleanup: contextlib.ExitStack) -> Iterator[None]:
        if not self._placement.is_on_ray:
            self._emit(Notice(f"The games are spread over {len(self._posts)} collector processes."))
        cleanup.callback(self._close)
        for thread in self._threads:
            thread.start()
        try:
            yield
        finally:
            self._stopped_at = time.monotonic()

    def are_running(self) -> bool:
        is_any_alive = any(thread.is_alive() for thread in self._threads)
        if self._failure:
            raise self._failure
        before, self._checked_at = self._checked_at, time.monotonic()
        for post in self._posts:
            if (waited := post.seconds_waited) is not None:
                post.seconds_waited = waited + min(self._checked_at - before, _LONGEST_GAP_IN_WATCH)
        self._end_the_silent()
        self._tell_of_those_that_wait()
        return is_any_alive

    def _end_the_silent(self) -> None:
        """Ray takes a minute to notice that a node is gone."""
        limit = max(_SHARE_OF_TIMEOUT * self._env.timeout_wait, _LEAST_SILENCE)
        for post in self._posts:
            is_silent = (post.seconds_waited or 0) > limit
            if is_silent and post.link and post.liaison and post.liaison.is_active and not post.fell_silent:
                post.fell_silent = True
                post.link.close()

    def _tell_of_those_that_wait(self) -> None:
        waiting = [post for post in self._posts if not (post.has_arrived or post.is_known_to_wait)]
        longest_wait = max((post.seconds_waited or 0 for post in waiting), default=0)
        if self._placement.is_on_ray and longest_wait > _SECONDS_TO_FIND_ROOM:
            for post in waiting:
                post.is_known_to_wait = True
            sizes = [len(post.games) for post in waiting]
            text = (
                f"{sum(sizes)} of {self._env.num_envs} games wait for room: each takes a CPU, and they go "
                f"{max(sizes)} to a node. Add nodes, or start Ray with a higher --num-cpus."
            )
            self._emit(Notice(text, is_warning=True))

    def _keep(self, post: _Post) -> None:
        false_starts = 0
        while not self._stopped_at:
            try:
                self._staff(post)
                return
            except Lost as loss:
                how = "it fell silent" if post.fell_silent else loss
                text = f"The collector of {post.title} is gone: {how}."
                has_played = post.liaison and post.liaison.seconds_played >= PLAYING_SECONDS
                false_starts = 0 if has_played else false_starts + 1
                if false_starts >= MAX_FALSE_STARTS:
                    text += f" It has failed to get going {false_starts} times in a row."
                    self._fail(TrainerError(f"{text} If memory ran out, lower --num-envs."))
                    return
                if not self._stopped_at:
                    self._emit(Notice(f"{text} Only open episodes are lost. Starting another.", True))
            except Exception as error:  # raised again by whoever supervises the games
                self._fail(error)
                return

    def _staff(self, post: _Post) -> None:
        number, is_on_ray = next(self._numbers), self._placement.is_on_ray
        liaison = Liaison(self._director, number, self._seed, self._active)
        luggage = Luggage.of(self._env, [self._factory]) if is_on_ray else None
        job = Assignment(number, post.games, self._settings, self._seed, self._factory, self._log_folder)

        def answer_to(question: Any) -> Any:
            post.seconds_waited = None
            try:
                if not isinstance(question, Arrived):
                    return None if self._stopped_at else liaison.answer_to(question)
                post.has_arrived = True
                if is_on_ray:
                    self._emit(Notice(f"The collector of {post.title} is on {question.host}."))
                return None
            finally:
                post.seconds_waited = 0.0

        with contextlib.closing(self._placement.open_link(len(post.games))) as post.link:
            post.liaison, post.seconds_waited = liaison, 0.0
            post.has_arrived = post.is_known_to_wait = post.fell_silent = False
            try:
                have_done(job, post.link, answer_to, self._emit, luggage)
            finally:
                liaison.leave()

    def _fail(self, error: Exception) -> None:
        if not self._stopped_at:
            self._failure = self._failure or error

    def _close(self) -> None:
        deadline = (self._stopped_at or 0) + _SECONDS_TO_QUIT
        for post, thread in zip(self._posts, self._threads, strict=True):
            if post.liaison and post.liaison.is_active:
                thread.join(max(deadline - time.monotonic(), 0))
            if post.link and thread.is_alive():
                post.link.close()
        for thread in self._threads:
            thread.join(1)
