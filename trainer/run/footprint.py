"""How much memory each behavior's experience will take, and whether the machine has it."""

import math

import psutil

from communicator.game import Steps
from trainer.config.behavior import BehaviorSettings, OnPolicyHyperparameters, SACHyperparameters
from trainer.config.sensors import IMAGE, stack_size
from trainer.errors import TrainerError
from trainer.events import Notice
from trainer.experience import pictures

_LEFT_FOR_PROGRAMS = 1e9  # bytes, for the trainer itself, the games and the system
_BOOKKEEPING_BYTES = 32  # of a record
_POINTER_BYTES, _OBJECT_BYTES = 8, 48  # of a plane
# A rollout is in the collector, in the pipe and in the learner, and its vectors also scaled and shuffled.
_IMAGE_COPIES, _VECTOR_COPIES = 2, 5


def replay_capacity(settings: BehaviorSettings) -> int:
    """No more than the run can fill: at worst, every step is followed by an ending."""
    hyper = settings.hyperparameters
    return max(min(hyper.buffer_size, 2 * settings.max_steps), hyper.batch_size, 2 * settings.sequence_length)


def bytes_per_record(steps: Steps, settings: BehaviorSettings) -> float:
    actions, memory = steps.spec.action_spec, settings.network_settings.memory
    vectors = _BOOKKEEPING_BYTES + 4 * (actions.continuous_size + actions.discrete_size)
    vectors += sum(actions.discrete_branches)
    images = 0.0
    for sensor, values in zip(steps.spec.observation_specs, steps.observations, strict=True):
        if len(sensor.shape) == IMAGE:
            channels, *plane = sensor.shape
            plane_bytes = math.prod(plane) * pictures.compact(values).itemsize + _OBJECT_BYTES
            images += channels * (_POINTER_BYTES + plane_bytes / stack_size(sensor.name))
        else:
            vectors += 4 * math.prod(sensor.shape)
    if not isinstance(settings.hyperparameters, SACHyperparameters):
        return _IMAGE_COPIES * images + _VECTOR_COPIES * vectors
    # The actor's and the critic's state, for each sequence.
    return images + vectors + (2 * 4 * memory.memory_size / memory.sequence_length if memory else 0)


class MemoryBudget:
    def __init__(self) -> None:
        self._reserved: dict[str, tuple[int, float]] = {}  # by behavior: records, and bytes

    def reserve(self, first_steps: Steps, settings: BehaviorSettings, game_count: int) -> None:
        name, hyper = first_steps.behavior, settings.hyperparameters
        records, setting = max(hyper.buffer_size, hyper.batch_size), "buffer_size"
        if isinstance(hyper, OnPolicyHyperparameters):
            # Very many agents outgrow the buffer.
            each = max(settings.credit_steps, settings.sequence_length)
            if (grown := round(game_count * len(first_steps.agent_ids) * each)) > records:
                records, setting = grown, "time_horizon, sequence_length or the number of agents"
        records = min(records, settings.max_steps)
        size = bytes_per_record(first_steps, settings)

        others = sum(taken for behavior, (_, taken) in self._reserved.items() if behavior != name)
        total = psutil.virtual_memory().total
        room = max(total - _LEFT_FOR_PROGRAMS - others, 0)
        if records * size > room:
            beside = f", of which other behaviors take {_amount(others)}" if others else ""
            raise TrainerError(
                f"The experience of '{name}' would take {_amount(records * size)} for {records:,} steps, "
                f"and this machine has {_amount(total)} of memory{beside}. Lower {setting}: about "
                f"{float(f'{0.8 * room / size:.2g}'):,.0f} steps fit."
            )
        self._reserved[name] = records, records * size

    def notice(self, name: str) -> Notice:
        records, size = self._reserved[name]
        text = f"{name} keeps up to {records:,} steps of experience, in about {_amount(size)} of memory."
        if size > (free := psutil.virtual_memory().available):
            advice = f"Only {_amount(free)} is free now: close other programs, or lower buffer_size."
            return Notice(f"{text} {advice}", is_warning=True)
        return Notice(text)


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
