"""The torch side of one behavior: its networks, its algorithm, and their state."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.algorithms.cloning import Cloning
from trainer.algorithms.feeding import Feeder
from trainer.algorithms.poca import POCA
from trainer.algorithms.ppo import PPO
from trainer.algorithms.sac import SAC
from trainer.collect.brain import Standing
from trainer.config.behavior import BehaviorSettings, SACHyperparameters
from trainer.errors import TrainerError
from trainer.events import Emit, Notice, Progress
from trainer.experience.demonstrations import load_demonstrations
from trainer.experience.replay import Replay
from trainer.experience.rollout import Trajectories
from trainer.networks.actor import Actor
from trainer.networks.critics import StateCritic, TwinCritic
from trainer.networks.encoder import Encoder
from trainer.networks.export import acting_graph, unity_graph
from trainer.networks.team_critic import TeamCritic
from trainer.rewards.signals import Signals
from trainer.run.checkpoints import (
    layout_of,
    packed_roster,
    read_checkpoint,
    unpacked_roster,
    write_checkpoint,
)
from trainer.run.folder import RunFolder
from trainer.run.footprint import replay_capacity
from trainer.run.replay_files import ReplayFiles
from trainer.run.restoring import restore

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

        self._feeder = feeder = Feeder(actor, device)
        self._signals = signals = Signals(feeder, settings.reward_signals)
        inputs, signal_count = actor.senses.size, len(signals.names)
        critic: StateCritic | TwinCritic
        self._algorithm: PPO | SAC
        self._replay_files = None
        self._cloning: Cloning | None = None
        if isinstance(hyper, SACHyperparameters):
            critic = TwinCritic(inputs, spec.action_spec, network, signal_count).to(device)
            replay = Replay(spec, replay_capacity(settings), settings.sequence_length)
            self._algorithm = SAC(feeder, critic, signals, replay, settings, seed + 1)
            self._replay_files = ReplayFiles(replay, settings.sequence_length, hyper.save_replay_buffer)
        elif settings.trainer_type == "poca":
            critic = TeamCritic(inputs, spec.action_spec, network, signal_count).to(device)
            self._algorithm = POCA(feeder, critic, signals, settings, seed + 1)
        else:
            encoder = actor.encoder if self._layout["shared_critic"] else Encoder(inputs, network)
            critic = StateCritic(encoder, signal_count).to(device)
            self._algorithm = PPO(feeder, critic, signals, settings, seed + 1)
        self._networks = nn.ModuleDict({"actor": actor, "critic": critic, "rewards": signals.networks})
        products = hyper.batch_size * self._acting_graph.multiplications
        self._thread_count = max(1, min(products // _PRODUCTS_PER_THREAD, os.cpu_count() or 1, _MAX_THREADS))

    def read_demonstrations(self, float_image_order: str, emit: Emit) -> None:
        """Only training needs them. It comes before `load`."""
        settings, shown = self._settings, {}
        for path in dict.fromkeys(settings.demo_paths):
            shown[path] = load_demonstrations(path, self._behavior, self._actor.spec, float_image_order)
            emit(
                Notice(
                    f"{self._behavior} imitates {len(shown[path].rows_with_outcome()):,} steps from {path}."
                )
            )
        if gail := settings.reward_signals.gail:
            self._signals.show(shown[gail.demo_path])
        if cloning := settings.behavioral_cloning:
            self._cloning = Cloning(self._feeder, settings, shown[cloning.demo_path])

    def acting_graph(self) -> bytes:
        return self._acting_graph.serialize()

    def update(
        self, trajectories: Trajectories, step: int, publish: Callable[[bytes], None]
    ) -> dict[str, float]:
        """`publish` gets the new acting graph as soon as there is one. A failed update changes nothing."""
        metrics = {}

        def on_actor_ready() -> None:
            if self._cloning:
                metrics.update(self._cloning.update(step))
            self._require_finite(self._actor)
            publish(self.acting_graph())

        torch.set_num_threads(self._thread_count)
        before = _copied(self._state())
        try:
            metrics.update(self._algorithm.update(trajectories, step, on_actor_ready))
            self._require_finite(self._networks)
        except Exception:
            self._networks.load_state_dict(before["networks"])
            self._load_optimizers(before)
            raise
        return metrics | self._signals.take_metrics()

    def save(self, folder: RunFolder, standing: Standing) -> None:
        replay_folder = folder.replay(self._behavior)
        state = {
            "behavior": self._behavior,
            "layout": self._layout,
            "uses_barracuda": self._uses_barracuda,
            "replay": self._replay_files.write(replay_folder) if self._replay_files else None,
            "lessons": dict(standing.lessons),
            "self_play": packed_roster(standing.self_play, self._acting_graph)
            if standing.self_play
            else None,
            **standing.progress._asdict(),
            **_copied(self._state(), _CPU),
        }
        model, keep = self._unity_graph.serialize(), self._settings.keep_checkpoints
        write_checkpoint(folder, self._behavior, state, model, standing.reward, keep)
        if self._replay_files:
            self._replay_files.prune(replay_folder)

    def load(self, path: Path, resume: bool, emit: Emit, is_training: bool = True) -> Standing:
        """Without `resume`, takes the networks alone."""
        checkpoint, behavior = read_checkpoint(path, self._signals.names), self._behavior
        notes, fresh_parts = restore(self._networks, self._layout, checkpoint, path, behavior, resume)
        is_upstream = "is_upstream" in checkpoint
        has_same_signals = checkpoint["layout"].get("reward signals") == self._signals.names
        is_whole = resume and has_same_signals and not fresh_parts
        if is_whole:
            self._load_optimizers(checkpoint)
        else:
            self._algorithm.adopt_networks(checkpoint.get("algorithm", {}) if resume else {})
        if resume and not is_whole:
            fresh_parts.append("the optimizers")
        if resume and is_upstream:
            fresh_parts += ["the temperature", "the replay buffer"] if self._replay_files else []
            fresh_parts += ["the opponents of self-play"] if self._settings.self_play else []
        if is_upstream:
            kept = "actor, normalizer, step and lessons" if resume else "actor and normalizer"
            notes.insert(0, f"this is a checkpoint of mlagents-learn, whose {kept} carry over")
        if fresh_parts and is_training:
            notes.append(f"starting anew, wholly or in part: {', '.join(fresh_parts)}")
        for note in notes:
            emit(Notice(f"{behavior}: {note}."))
        if not resume:
            return Standing()
        if self._replay_files and is_training and not is_upstream:
            emit(
                self._replay_files.read(
                    RunFolder(path.parents[1]).replay(behavior), checkpoint["replay"], behavior
                )
            )
        roster = (
            unpacked_roster(saved, self._acting_graph) if (saved := checkpoint.get("self_play")) else None
        )
        return Standing(Progress(checkpoint["step"], checkpoint["seconds"]), self_play=roster)

    def _state(self) -> dict[str, Any]:
        return {
            "networks": dict(self._networks.state_dict()),
            "algorithm": self._algorithm.state_dict(),
            "reward_optimizers": self._signals.state_dict(),
            "cloning_optimizer": self._cloning.optimizer.state_dict() if self._cloning else None,
        }

    def _load_optimizers(self, state: dict[str, Any]) -> None:
        self._algorithm.load_state_dict(state["algorithm"])
        self._signals.load_state_dict(state["reward_optimizers"])
        if self._cloning and state["cloning_optimizer"]:
            self._cloning.optimizer.load_state_dict(state["cloning_optimizer"])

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
