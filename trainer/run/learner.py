"""The torch side of one behavior: its networks, its algorithm, and their state."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import nn

from trainer.algorithms.cloning import Cloning
from trainer.algorithms.plugin import Plugged
from trainer.algorithms.poca import POCA
from trainer.algorithms.ppo import PPO
from trainer.algorithms.sac import SAC
from trainer.collect.brain import Standing
from trainer.collect.pacing import overlaps_wholly
from trainer.config.behavior import BehaviorSettings, SACHyperparameters
from trainer.cores import usable_cores
from trainer.errors import TrainerError
from trainer.events import Counts, Emit, Notice, Progress
from trainer.experience.demonstrations import load_demonstrations
from trainer.experience.replay import Replay
from trainer.experience.rollout import Trajectories
from trainer.gradients.feeding import Feeder
from trainer.gradients.threads import Threads
from trainer.networks.actor import Actor
from trainer.networks.critics import StateCritic, TwinCritic
from trainer.networks.encoder import Encoder
from trainer.networks.export import acting_graph, unity_graph
from trainer.networks.team_critic import TeamCritic
from trainer.rewards.signals import Signals
from trainer.run.footprint import replay_capacity
from trainer.run.rollback import Diverged, copied, require_sound
from trainer.storage.checkpoints import (
    packed_roster,
    packed_window,
    read_checkpoint,
    reading,
    unpacked_roster,
    unpacked_window,
)
from trainer.storage.folder import RunFolder
from trainer.storage.layout import layout_of
from trainer.storage.replay_files import ReplayFiles
from trainer.storage.restoring import restore
from trainer.storage.saving import Snapshot

_CPU = torch.device("cpu")
_MAX_DIVERGED_IN_A_ROW = 3


class Updater(Protocol):
    """An algorithm, as the learner sees it."""

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        """Calls `on_actor_ready` once, when the actor is done. Returns figures by TensorBoard tag."""

    def start_afresh(self) -> None:
        """After a failed update."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def adopt_networks(self, state: dict[str, Any]) -> None:
        """In place of `load_state_dict`, after the networks got weights that `state` may not fit."""


class Learner:
    def __init__(
        self,
        behavior: str,
        spec: BehaviorSpec,
        settings: BehaviorSettings,
        seed: int,
        emit: Emit,
        device: torch.device = _CPU,
        uses_barracuda: bool = False,
        interface: str = "",
        is_real_time: bool = False,
    ) -> None:
        self._behavior = behavior
        self._settings = settings
        self._emit = emit
        self._diverged_in_a_row = 0
        self._layout = layout_of(spec, settings)
        self._uses_barracuda, self._interface = uses_barracuda, interface
        network, hyper = settings.network_settings, settings.hyperparameters
        # Built and traced on the CPU, so that a seed gives the same first weights on every device.
        torch.manual_seed(seed)
        self._actor = actor = Actor(spec, network, squashed=isinstance(hyper, SACHyperparameters))
        if actor.senses.own:
            actor.senses.own.require_exportable()
        self._acting_graph = acting_graph(actor)
        self._unity_graph = unity_graph(actor, uses_barracuda, interface)
        products = hyper.batch_size * self._acting_graph.multiplications
        for part in (actor.senses, actor.encoder, actor.head):
            part.to(device)

        threads = Threads()
        if device == _CPU:
            has_parts = _has_independent_parts(actor, settings)
            threads = Threads(products, usable_cores(), has_parts, overlaps_wholly(settings), is_real_time)
        self._feeder = feeder = Feeder(actor, device, threads)
        self._signals = signals = Signals(feeder, settings.reward_signals)
        inputs, signal_count = actor.senses.size, len(signals.names)
        critic: nn.Module
        self._algorithm: Updater
        self._replay_files = None
        self._cloning: Cloning | None = None
        if isinstance(hyper, SACHyperparameters):
            critic = TwinCritic(inputs, spec.action_spec, network, signal_count).to(device)
            replay = Replay(spec, replay_capacity(settings), settings.sequence_length)
            self._algorithm = SAC(feeder, critic, signals, replay, settings, seed + 1, is_real_time)
            self._replay_files = ReplayFiles(replay, settings.sequence_length)
        elif settings.is_plugin:
            self._algorithm = plugged = Plugged(feeder, signals, settings)
            critic = plugged.algorithm
        elif settings.trainer_type == "poca":
            critic = TeamCritic(inputs, spec.action_spec, network, signal_count).to(device)
            self._algorithm = POCA(feeder, critic, signals, settings, seed + 1)
        else:
            encoder = (
                actor.encoder if self._layout["shared_critic"] else Encoder(inputs, network, is_rough=True)
            )
            critic = StateCritic(encoder, signal_count).to(device)
            self._algorithm = PPO(feeder, critic, signals, settings, seed + 1)
        self._networks = nn.ModuleDict({"actor": actor, "critic": critic, "rewards": signals.networks})
        # For reward models and cloning. Each behavior has its own, so that the order of updates is no matter.
        self._random_state = torch.get_rng_state()

    def read_demonstrations(self, float_image_order: str) -> None:
        """Only training needs them. It comes before `load`."""
        settings, shown = self._settings, {}
        for path in dict.fromkeys(settings.demo_paths):
            shown[path] = load_demonstrations(path, self._behavior, self._actor.spec, float_image_order)
            self._emit(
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

    def model(self) -> bytes | None:
        """For Unity."""
        try:
            return self._unity_graph.serialize()
        except Exception as error:  # whatever it is, it must not cost a checkpoint
            self._emit(Notice(f"Cannot export '{self._behavior}': {error}. Its checkpoints are safe.", True))
            return None

    def update(
        self, trajectories: Trajectories, step: int, hand_over: Callable[[bytes], None]
    ) -> dict[str, float]:
        """`hand_over` gets an acting graph, once, as soon as there is one.

        A failed update is undone. If only its critic failed, the games play its sound actor until the next.
        """
        metrics: dict[str, float] = {}
        has_handed_over = False

        def on_actor_ready() -> None:
            nonlocal has_handed_over
            if self._cloning:
                metrics.update(self._cloning.update(step))
            require_sound(self._actor, {}, {})
            hand_over(self.acting_graph())
            has_handed_over = True

        self._feeder.threads.take()
        torch.set_rng_state(self._random_state)
        before = copied(self._state())
        try:
            metrics.update(self._algorithm.update(trajectories, step, on_actor_ready))
            metrics.update(self._signals.take_metrics())
            require_sound(self._networks, self._state(), metrics)
        except Exception as error:
            self._networks.load_state_dict(before["networks"])
            self._load_optimizers(before)
            if not isinstance(error, Diverged):
                raise
            self._go_on_after_diverging(step)
            if not has_handed_over:
                hand_over(self.acting_graph())
            return {}
        self._random_state = torch.get_rng_state()
        self._diverged_in_a_row = 0 if metrics else self._diverged_in_a_row
        return metrics

    def snapshot(self, standing: Standing) -> Snapshot:
        roster, rewards = standing.self_play, list(standing.recent_rewards)
        state = {
            "behavior": self._behavior,
            "layout": self._layout,
            "uses_barracuda": self._uses_barracuda,
            "interface": self._interface,
            "self_play": packed_roster(roster, self._acting_graph) if roster else None,
            "recent_rewards": rewards,
            "acting_random": standing.random,
            "counts": standing.counts._asdict(),
            "window": packed_window(standing.window),
            "torch_random": self._random_state,
            **standing.progress._asdict(),
            **copied(self._state(), _CPU),
        }
        model = self.model()
        if self._actor.senses.own:
            state["model"] = torch.from_numpy(np.frombuffer(model or b"", np.uint8).copy())
        saves_replay = getattr(self._settings.hyperparameters, "save_replay_buffer", False)
        return Snapshot(
            state,
            model,
            self._replay_files.unsaved() if self._replay_files and saves_replay else None,
            sum(rewards) / len(rewards) if rewards else None,
            self._settings.keep_checkpoints,
        )

    def load(self, path: Path, resume: bool, is_training: bool = True) -> Standing:
        """Without `resume`, takes the networks alone."""
        with reading(path):
            checkpoint = read_checkpoint(path, self._signals.names)
            self._take_weights(checkpoint, path, resume, is_training)
            if not resume:
                return Standing()
            if is_training:
                self._take_replay(checkpoint, RunFolder(path.parents[1]).replay(self._behavior))
            roster = checkpoint.get("self_play")
            return Standing(
                Progress(checkpoint["step"], checkpoint["seconds"]),
                checkpoint.get("recent_rewards", ()),
                unpacked_roster(roster, self._acting_graph) if roster else None,
                checkpoint.get("acting_random"),
                Counts(**checkpoint.get("counts", {})),
                unpacked_window(checkpoint.get("window")),
            )

    def _take_weights(self, checkpoint: dict[str, Any], path: Path, resume: bool, is_training: bool) -> None:
        notes, fresh_parts = restore(self._networks, self._layout, checkpoint, path, self._behavior, resume)
        is_upstream = "is_upstream" in checkpoint
        has_same_signals = checkpoint["layout"].get("reward signals") == self._signals.names
        is_whole = resume and has_same_signals and not fresh_parts
        if is_whole:
            self._load_optimizers(checkpoint)
        else:
            self._algorithm.adopt_networks(checkpoint.get("algorithm", {}) if resume else {})
        if resume and checkpoint.get("torch_random") is not None:
            self._random_state = checkpoint["torch_random"]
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
            self._emit(Notice(f"{self._behavior}: {note}."))

    def _take_replay(self, checkpoint: dict[str, Any], folder: Path) -> None:
        if not (self._replay_files and isinstance(self._algorithm, SAC)):
            return
        is_whole = False
        if "is_upstream" not in checkpoint:
            notice, is_whole = self._replay_files.read(folder, checkpoint["replay"], self._behavior)
            self._emit(notice)
        if not is_whole and (lacking := self._algorithm.refill(checkpoint["step"])):
            self._emit(Notice(f"{self._behavior} plays {lacking:,} steps to refill its replay, then learns."))

    def _go_on_after_diverging(self, step: int) -> None:
        self._algorithm.start_afresh()
        self._signals.take_metrics()
        self._diverged_in_a_row += 1
        advice = "lower learning_rate"
        if not self._settings.network_settings.normalize:
            advice += ", or set 'normalize: true' in a new run"
        if self._diverged_in_a_row >= _MAX_DIVERGED_IN_A_ROW:
            raise TrainerError(
                f"{self._diverged_in_a_row} updates of '{self._behavior}' in a row diverged and were undone. "
                f"Before you go on with --resume, {advice}."
            )
        text = f"The update of '{self._behavior}' at step {step} diverged and was undone. Training goes on"
        self._emit(Notice(f"{text}; if this repeats, {advice}.", is_warning=True))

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


def _has_independent_parts(actor: Actor, settings: BehaviorSettings) -> bool:
    """Not if most of the work is shared, or if two parts might draw from torch's one generator."""
    is_shared = actor.senses.has_weights or getattr(settings.hyperparameters, "shared_critic", False)
    return not (
        is_shared or actor.senses.own or (settings.behavioral_cloning and settings.reward_signals.gail)
    )
