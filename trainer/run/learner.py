"""The torch side of one behavior: its networks, its algorithm, and their state."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import nn

from trainer.algorithms.ppo import PPO
from trainer.config.behavior import BehaviorSettings
from trainer.errors import TrainerError
from trainer.events import Progress
from trainer.experience.rollout import Trajectories
from trainer.networks.actor_critic import Actor, Critic
from trainer.networks.export import acting_graph, unity_graph
from trainer.run.checkpoints import read_checkpoint, write_checkpoint
from trainer.run.folder import RunFolder

# Below this many multiplications in a minibatch, handing work to another thread costs more than it saves.
_PRODUCTS_PER_THREAD = 30_000_000
_MAX_THREADS = 8


class Learner:
    def __init__(self, behavior: str, spec: BehaviorSpec, settings: BehaviorSettings, seed: int) -> None:
        self._behavior = behavior
        self._settings = settings
        network = settings.network_settings
        shared_critic = getattr(settings.hyperparameters, "shared_critic", False)
        # What must be equal for saved weights to fit.
        self._layout = {
            "observation shapes": [list(sensor.shape) for sensor in spec.observation_specs],
            "continuous actions": spec.action_spec.continuous_size,
            "discrete branches": list(spec.action_spec.discrete_branches),
            "trainer_type": settings.trainer_type,
            "hidden_units": network.hidden_units,
            "num_layers": network.num_layers,
            "normalize": network.normalize,
            "shared_critic": shared_critic,
        }
        torch.manual_seed(seed)
        self._actor = Actor(spec, network)
        critic = Critic(spec, network, self._actor.encoder if shared_critic else None)
        self._networks = nn.ModuleDict({"actor": self._actor, "critic": critic})
        self._algorithm = PPO(self._actor, critic, settings, torch.Generator().manual_seed(seed + 1))
        self._acting_graph = acting_graph(self._actor)
        self._unity_graph = unity_graph(self._actor)
        products = settings.hyperparameters.batch_size * sum(p.numel() for p in self._actor.parameters())
        self._thread_count = max(1, min(products // _PRODUCTS_PER_THREAD, os.cpu_count() or 1, _MAX_THREADS))

    def acting_graph(self) -> bytes:
        return self._acting_graph.serialize()

    def update(
        self, trajectories: Trajectories, step: int, publish: Callable[[bytes], None]
    ) -> dict[str, float]:
        """`publish` gets the new acting graph as soon as there is one. A failed update changes nothing."""

        def on_actor_ready() -> None:
            self._require_finite(self._actor)
            publish(self.acting_graph())

        torch.set_num_threads(self._thread_count)
        before = copy.deepcopy(self._state())
        try:
            metrics = self._algorithm.update(trajectories, step, on_actor_ready)
            self._require_finite(self._networks)
        except Exception:
            self._networks.load_state_dict(before["networks"])
            self._algorithm.load_state_dict(before["algorithm"])
            raise
        return metrics

    def save(self, folder: RunFolder, progress: Progress, reward: float | None) -> None:
        state = {"behavior": self._behavior, "layout": self._layout, **progress._asdict(), **self._state()}
        model = self._unity_graph.serialize()
        write_checkpoint(folder, self._behavior, state, model, reward, self._settings.keep_checkpoints)

    def load(self, path: Path, resume: bool) -> Progress:
        """Without `resume`, takes the networks alone."""
        checkpoint = read_checkpoint(path)
        differences = [
            f"{name} {checkpoint['layout'].get(name)} then, {value} now"
            for name, value in self._layout.items()
            if checkpoint["layout"].get(name) != value
        ]
        if differences:
            raise TrainerError(
                f"{path} does not fit behavior '{self._behavior}': {'; '.join(differences)}. "
                "Change the game or the config back, or train from the start under a new --run-id."
            )
        self._networks.load_state_dict(checkpoint["networks"])
        if not resume:
            return Progress()
        self._algorithm.load_state_dict(checkpoint["algorithm"])
        return Progress(checkpoint["step"], checkpoint["seconds"])

    def _state(self) -> dict[str, Any]:
        return {"networks": dict(self._networks.state_dict()), "algorithm": self._algorithm.state_dict()}

    def _require_finite(self, network: nn.Module) -> None:
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise TrainerError(
                f"An update of '{self._behavior}' overflowed and was undone. Lower learning_rate, set "
                "'normalize: true', or make the game's rewards smaller; then go on with --resume."
            )
