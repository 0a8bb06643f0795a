"""Turns one behavior's action arrays into bytes."""

import numpy as np
from mlagents_envs.base_env import ActionSpec

from communicator.game import Actions
from communicator.unity.wire import field_prefix, varint


class ActionEncoder:
    """Every agent's action has the same length, so a reply is one template repeated and filled in."""

    def __init__(self, spec: ActionSpec) -> None:
        # Protobuf readers accept a varint padded with zero digits, which gives every choice one width.
        digits = len(varint(max(spec.discrete_branches, default=1) - 1))
        self._digit_shifts = 7 * np.arange(digits)
        self._continuation_bits = np.array([0x80] * (digits - 1) + [0])

        continuous_length, discrete_length = 4 * spec.continuous_size, digits * spec.discrete_size
        continuous = (
            field_prefix(6, continuous_length) + bytes(continuous_length) if continuous_length else b""
        )
        discrete = field_prefix(7, discrete_length) + bytes(discrete_length) if discrete_length else b""
        self._template = field_prefix(1, len(continuous + discrete)) + continuous + discrete
        end = len(self._template)
        self._continuous_bytes = slice(end - len(discrete) - continuous_length, end - len(discrete))
        self._discrete_bytes = slice(end - discrete_length, end)

    def encode(self, actions: Actions) -> bytes:
        count = len(actions.continuous)
        rows = np.frombuffer(bytearray(self._template * count), np.uint8).reshape(count, -1)
        if actions.continuous.size:
            rows[:, self._continuous_bytes] = np.ascontiguousarray(actions.continuous, "<f4").view(np.uint8)
        if actions.discrete.size:
            digits = actions.discrete[:, :, None] >> self._digit_shifts & 0x7F | self._continuation_bits
            rows[:, self._discrete_bytes] = digits.reshape(count, -1)
        return rows.tobytes()
