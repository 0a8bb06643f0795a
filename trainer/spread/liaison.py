"""Answers one outpost for the run's director."""

import time
import zlib
from typing import Any

from trainer.collect.brain import Brain
from trainer.collect.chunks import Brief
from trainer.collect.director import Director, TimeSpent
from trainer.spread.outpost import Briefing, Check, Join, Report, Welcome


class Liaison:
    def __init__(self, director: Director, number: int, seed: int, active: set[int]) -> None:
        """`active` has the numbers of the outposts that are reporting, and is shared by their liaisons."""
        self.seconds_played = 0.0
        self._first_step_at: float | None = None
        self._director, self._number, self._seed, self._active = director, number, seed, active
        self._last_briefs: dict[str, Brief] = {}  # by behavior, with their graphs

    @property
    def is_active(self) -> bool:
        return self._number in self._active

    def answer_to(self, question: Check | Join | Report) -> Any:
        director = self._director
        with director.collector.lock:
            if director.collector.is_closed:
                return None
            match question:
                case Check(first_steps):
                    director.check(first_steps)
                    return True
                case Join(first_steps):
                    brain = director.brain_for(first_steps)
                    brain.opponent_for(first_steps.team, 0)  # the first team to be seen learns first
                    seeds = [self._seed, zlib.crc32(brain.name.encode()), brain.step, self._number]
                    return Welcome(brain.traits, self._brief(brain), seeds)
                case Report():
                    return self._absorb(question)

    def leave(self) -> None:
        """Its open episodes will never end."""
        with self._director.collector.lock:
            self._active.discard(self._number)
            for brain in () if self._director.collector.is_closed else self._director.brains.values():
                brain.forget_outpost(self._number)

    def _absorb(self, report: Report) -> Briefing:
        director, collector = self._director, self._director.collector
        self._active.add(self._number)
        if report.time_spent.response_count:
            self._first_step_at = self._first_step_at or time.monotonic()
            self.seconds_played = time.monotonic() - self._first_step_at
        if report.has_connected:
            collector.connected_at = collector.connected_at or time.monotonic()
        before, added = director.time_spent_elsewhere or TimeSpent(), report.time_spent
        director.time_spent_elsewhere = TimeSpent(
            before.responding + added.responding / len(self._active),
            before.waiting_for_updates + added.waiting_for_updates / len(self._active),
            before.response_count + added.response_count,
        )
        for event in report.events:
            collector.emit(event)
        director.absorb(self._number, report.chunks, report.turn)
        directions = director.conclude()
        return Briefing({name: self._brief(director.brains[name]) for name in self._last_briefs}, directions)

    def _brief(self, brain: Brain) -> Brief:
        """Without the graphs that the outpost has."""
        last, brief = self._last_briefs.get(brain.name), brain.brief(len(self._active))
        self._last_briefs[brain.name] = brief
        if last and brief.opponent_graph is last.opponent_graph:
            brief = brief._replace(opponent_graph=None)
        return brief._replace(graph=None) if last and brief.graph is last.graph else brief
