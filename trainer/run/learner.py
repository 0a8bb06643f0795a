"""The torch side of one behavior: its networks, its algorithm, and their state."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.algorithms.feeding import Feeder
from trainer.algorithms.ppo import PPO
from trainer.algorithms.sac import SAC
from trainer.config.behavior import BehaviorSettings, SACHyperparameters
from trainer.errors import TrainerError
from trainer.events import Notice, Progress
from trainer.experience.replay import Replay
from trainer.experience.rollout import Trajectories
from trainer.networks.actor import Actor
from trainer.networks.critics import StateCritic, TwinCritic
from trainer.networks.export import acting_graph, unity_graph
from trainer.run.checkpoints import layout_of, read_checkpoint, write_checkpoint
from trainer.run.folder import RunFolder
from trainer.run.footprint import replay_capacity
from trainer.run.replay_files import ReplayFiles

_CPU = torch.device("cpu")
# Below this many multiplications in a minibatch, handing work to another thread costs more than it saves.
_PRODUCTS_PER_THREAD = 30_000_000
_MAX_THREADS = 8


class Learner:
    def __init__(
        self,
        behavior: str,
        spec: BehaviorSpec,
        settings: BehaviorSettings,
        seed: int,
        device: torch.device = _CPU,
        uses_barracuda: bool = False,
    ) -> None:
        self._behavior = behavior
        self._settings = settings
        self._layout = layout_of(spec, settings)
        self._uses_barracuda = uses_barracuda
        network, hyper = settings.network_settings, settings.hyperparameters
        # Built and traced on the CPU, so that a seed gives the same first weights on every device.
        torch.manual_seed(seed)
        self._actor = actor = Actor(spec, network, squashed=isinstance(hyper, SACHyperparameters))
        self._acting_graph = acting_graph(actor)
        self._unity_graph = unity_graph(actor, uses_barracuda)
        for part in (actor.senses, actor.encoder, actor.head):
            part.to(device)

        feeder = Feeder(actor, device)
        self._algorithm: PPO | SAC
        self._replay_files = self._saved_replay = None
        if isinstance(hyper, SACHyperparameters):
            twins = TwinCritic(actor.senses.size, spec.action_spec, network).to(device)
            replay = Replay(spec, replay_capacity(settings), settings.sequence_length)
            self._algorithm = SAC(feeder, twins, replay, settings, seed + 1)
            self._replay_files = ReplayFiles(replay, settings.sequence_length, hyper.save_replay_buffer)
            self._networks = nn.ModuleDict({"actor": actor, "critic": twins})
        else:
            shared = actor.encoder if self._layout["shared_critic"] else None
            critic = StateCritic(actor.senses.size, network, shared).to(device)
            self._algorithm = PPO(feeder, critic, settings, seed + 1)
            self._networks = nn.ModuleDict({"actor": actor, "critic": critic})
        products = hyper.batch_size * self._acting_graph.multiplications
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
        before = _copied(self._state())
        try:
            metrics = self._algorithm.update(trajectories, step, on_actor_ready)
            self._require_finite(self._networks)
        except Exception:
            self._networks.load_state_dict(before["networks"])
            self._algorithm.load_state_dict(before["algorithm"])
            raise
        return metrics

    def save(self, folder: RunFolder, progress: Progress, reward: float | None) -> None:
        replay_folder = folder.replay(self._behavior)
        state = {
            "behavior": self._behavior,
            "layout": self._layout,
            "uses_barracuda": self._uses_barracuda,
            "replay": self._replay_files.write(replay_folder) if self._replay_files else None,
            **progress._asdict(),
            **_copied(self._state(), _CPU),
        }
        model = self._unity_graph.serialize()
        write_checkpoint(folder, self._behavior, state, model, reward, self._settings.keep_checkpoints)
        if self._replay_files:
            self._replay_files.prune(replay_folder)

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
        self._saved_replay = checkpoint["replay"]
        return Progress(checkpoint["step"], checkpoint["seconds"])

    def load_replay(self, folder: RunFolder) -> Notice | None:
        """That of the checkpoint which was resumed. Only training needs it."""
        if not self._replay_files:
            return None
        return self._replay_files.read(folder.replay(self._behavior), self._saved_replay, self._behavior)

    def _state(self) -> dict[str, Any]:
        return {"networks": dict(self._networks.state_dict()), "algorithm": self._algorithm.state_dict()}

    def _require_finite(self, network: nn.Module) -> None:
        # A sum is finite only if all its terms are, and is much quicker to check.
        if not torch.stack([weights.detach().sum() for weights in network.parameters()]).sum().isfinite():
            raise TrainerError(
                f"An update of '{self._behavior}' overflowed and was undone. Lower learning_rate, or set "
                "'normalize: true'; then go on with --resume."
            )


def _copied(state: Any, device: torch.device | None = None) -> Any:
    if isinstance(state, dict):
        return {key: _copied(value, device) for key, value in state.items()}
    return state.to(device, copy=True) if isinstance(state, Tensor) else state
