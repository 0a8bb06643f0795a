"""Trains game agents with reinforcement learning. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainer.algorithms.plugin import Algorithm as Algorithm
    from trainer.algorithms.plugin import Experience as Experience
    from trainer.api.callback import Callback as Callback
    from trainer.api.evaluating import evaluate as evaluate
    from trainer.api.evaluator import Evaluator as Evaluator
    from trainer.api.learning import Run as Run
    from trainer.api.learning import learn as learn
    from trainer.api.policy import Policy as Policy
    from trainer.api.policy import load as load
    from trainer.config.behavior import BehaviorSettings as BehaviorSettings
    from trainer.config.behavior import Hyperparameters as Hyperparameters
    from trainer.config.behavior import NetworkSettings as NetworkSettings
    from trainer.config.behavior import PPOHyperparameters as PPOHyperparameters
    from trainer.config.behavior import SACHyperparameters as SACHyperparameters
    from trainer.config.settings import RunSettings as RunSettings
    from trainer.errors import TrainerError as TrainerError
    from trainer.events import Episode as Episode

# Imported on first use, so that the commands answer at once and torch stays out of the games' process.
_NAMES = {
    "algorithms.plugin": "Algorithm Experience",
    "api.callback": "Callback",
    "api.evaluating": "evaluate",
    "api.evaluator": "Evaluator",
    "api.learning": "Run learn",
    "api.policy": "Policy load",
    "config.behavior": (
        "BehaviorSettings Hyperparameters NetworkSettings PPOHyperparameters SACHyperparameters"
    ),
    "config.settings": "RunSettings",
    "errors": "TrainerError",
    "events": "Episode",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'trainer' has no attribute '{name}'")
        return getattr(importlib.import_module(f"trainer.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)
