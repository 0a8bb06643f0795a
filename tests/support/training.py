"""The real collector and learner in this process, for games written as a few lines of a test."""

from concurrent.futures import Future

import numpy as np
import torch

from trainer.collect.brain import Brain
from trainer.collect.collector import Collector
from trainer.collect.policy import Policy
from trainer.events import EpisodesCompleted, Progress, Updated
from trainer.run.learner import Learner


class Training:
    def __init__(self, settings, seed=0, device="cpu"):
        self.events = []
        self.learners = {}
        self.collector = Collector(self, self.events.append)
        self._settings = settings
        self._seed = seed
        self._device = torch.device(device)

    def respond(self, steps, game=0):
        return self.collector.respond(game, steps)

    def episodes(self, behavior="Test"):
        events = [e for e in self.events if isinstance(e, EpisodesCompleted) and e.behavior == behavior]
        return [episode for event in events for episode in event.episodes]

    def metric(self, tag):
        return [event.metrics[tag] for event in self.events if isinstance(event, Updated) and event.metrics]

    def metric_tags(self):
        return {tag for event in self.events if isinstance(event, Updated) for tag in event.metrics}

    def update(self, behavior, trajectories, step):
        graph = Future()
        self.events.append(
            Updated(behavior, self.learners[behavior].update(trajectories, step, graph.set_result))
        )
        return graph

    def save(self, behavior, progress, reward):
        self.events.append(("save", progress.step))

    def check(self, first_steps):
        pass

    def create(self, first_steps):
        name, spec = first_steps.behavior, first_steps.spec
        learner = self.learners[name] = Learner(name, spec, self._settings, self._seed, self._device)
        return Brain(
            name=name,
            settings=self._settings,
            policy=Policy(
                spec, learner.acting_graph(), np.random.default_rng(self._seed), deterministic=False
            ),
            learner=self,
            start=Progress(),
            last_step=self._settings.max_steps,
            emit=self.events.append,
        )
