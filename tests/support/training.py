"""The real collector and learner in this process, for games written as a few lines of a test."""

from concurrent.futures import Future

import numpy as np
import torch

from trainer.collect.brain import Brain, Standing
from trainer.collect.courier import Courier
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.collect.director import Director
from trainer.collect.policy import Policy
from trainer.collect.self_play import League
from trainer.collect.survey import Survey
from trainer.events import EpisodesCompleted, Notice, Updated
from trainer.run.learner import Learner
from trainer.storage.saving import SaveWriter


def save(learner, folder, standing=None):
    """A numbered checkpoint of one behavior."""
    snapshot = learner.snapshot(standing or Standing())
    name = snapshot.state["behavior"]
    SaveWriter(folder, print).write({name: snapshot}, [name], CurriculumState())


def assert_same(first, second):
    """Two states, bit for bit."""
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    else:
        assert torch.equal(first, second) if isinstance(first, torch.Tensor) else first == second


class Training:
    courier_class = Courier

    def __init__(self, settings, seed=0, device="cpu", parameters=None):
        self.events, self.saves = [], []
        self.learners = {}
        self.checkpoint = None  # to resume from
        self.curriculum = Curriculum(parameters or {}, CurriculumState(), seed, self.events.append)
        self.league = League(self.events.append)
        self.director = Director(self, self.curriculum, self.league, self.saves.append, self.events.append)
        self.collector = self.director.collector
        self._settings = settings
        self._seed = seed
        self._device = torch.device(device)

    def respond(self, steps, game=0):
        return self.collector.respond(game, steps)

    def episodes(self, behavior="Test"):
        events = [e for e in self.events if isinstance(e, EpisodesCompleted) and e.behavior == behavior]
        return [episode for event in events for episode in event.episodes]

    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]

    def metric(self, tag):
        return [
            event.metrics[tag] for event in self.events if isinstance(event, Updated) and tag in event.metrics
        ]

    def update_count(self, behavior):
        return sum(
            isinstance(e, Updated) and e.behavior == behavior and "Policy/Entropy" in e.metrics
            for e in self.events
        )

    def metric_tags(self):
        return {tag for event in self.events if isinstance(event, Updated) for tag in event.metrics}

    def update(self, behavior, trajectories, step):
        graph = Future()
        self.events.append(
            Updated(behavior, self.learners[behavior].update(trajectories, step, graph.set_result))
        )
        return graph

    def keep_best(self, behavior, score):
        self.events.append(score)

    def check(self, first_steps):
        pass

    def create(self, first_steps):
        name, spec = first_steps.behavior, first_steps.spec
        settings = self._settings[name] if isinstance(self._settings, dict) else self._settings
        learner = self.learners[name] = Learner(
            name, spec, settings, self._seed, self.events.append, self._device
        )
        learner.read_demonstrations(first_steps.float_image_order)
        start = learner.load(self.checkpoint, True) if self.checkpoint else Standing()
        random = np.random.default_rng(self._seed)
        policy = Policy(spec, learner.acting_graph(), random, deterministic=False)
        return Brain(
            name=name,
            settings=settings,
            policy=policy,
            courier=self.courier_class(name, settings, policy, self),
            start=start,
            last_step=settings.max_steps,
            curriculum=self.curriculum,
            league=self.league,
            random=random,
            emit=self.events.append,
            survey=Survey(),
        )
