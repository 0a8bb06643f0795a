"""Minibatches from the replay, as tensors. Many are drawn at once, since a call costs more than its work."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from torch import Tensor

from communicator.game import DONE, Array
from trainer.experience.replay import Draw, Replay
from trainer.experience.spans import Spans
from trainer.gradients.feeding import Feeder, Images, minibatches
from trainer.networks.memory import Sequences, arrange
from trainer.rewards.signals import Signals, Transitions

_BATCHES_AT_ONCE, _SEQUENCES_AT_ONCE = 32, 4096  # more would outgrow the processor's cache


class Moments(NamedTuple):
    """What the networks are given, for one end of a minibatch's steps."""

    observations: Sequence[Tensor]
    allowed: Tensor
    noise: Tensor  # standard normal, for the continuous actions
    for_actor: Sequences | None
    for_critic: Sequences | None


class Batch(NamedTuple):
    now: Moments
    later: Moments  # where the summed rewards end
    continuous: Tensor | None  # as the game got them
    weights: Tensor | None  # for each discrete action that was taken, 1 over the number of branches
    rewards: Tensor  # [steps, signals]: discounted and summed
    discounts: Tensor  # [steps, signals]: the weight of the later value


def transitions(replay: Replay, rows: Array, outcome_rows: Array) -> Transitions:
    return Transitions(
        replay.observations(), replay.columns["continuous"], replay.columns["discrete"], rows, outcome_rows
    )


def summed_rewards(replay: Replay, paths: Array, signals: Signals) -> tuple[Array, Array]:
    """Along each path, and the discounts at its end. Reward models are asked now, since they change."""
    is_step = paths[:, :-1] != paths[:, 1:]
    rows, outcome_rows = paths[:, :-1][is_step], paths[:, 1:][is_step]
    rewards = np.zeros((*is_step.shape, len(signals.names)))
    extrinsic = replay.columns["rewards"][outcome_rows].astype(np.float64)
    rewards[is_step] = signals.evaluate(transitions(replay, rows, outcome_rows), extrinsic)
    powers = signals.gammas ** np.arange(paths.shape[1])[:, None]
    goes_on = (replay.columns["kinds"][paths[:, -1:]] != DONE) | signals.ignore_endings
    return np.einsum("srk,rk->sk", rewards, powers[:-1]), powers[is_step.sum(1)] * goes_on


def draw_batches(
    replay: Replay,
    feeder: Feeder,
    signals: Signals,
    *,
    count: int,
    sequences_each: int,
    reach: int,
    image_shift: int,
    unit: float,
    random: np.random.Generator,
) -> Iterator[Batch]:
    continuous_size, branches = feeder.actor.spec.action_spec
    at_once = min(max(_SEQUENCES_AT_ONCE // sequences_each, 1), _BATCHES_AT_ONCE)
    for done in range(0, count, at_once):
        draw = replay.draw(min(count - done, at_once) * sequences_each, reach, random)
        weights = feeder.one_hots(replay.columns["discrete"][draw.rows]) / max(len(branches), 1)
        continuous = feeder.sent(replay.columns["continuous"][draw.rows])
        sums, later_weights = summed_rewards(replay, draw.paths, signals)
        columns = [continuous, weights, feeder.floats(sums / unit), feeder.floats(later_weights)]
        for now, later, (actions, choices, rewards, discounts) in zip(
            _moments(replay, feeder, draw, sequences_each, image_shift, random, is_later=False),
            _moments(replay, feeder, draw, sequences_each, image_shift, random, is_later=True),
            minibatches(columns, _sizes(draw.lengths, sequences_each)),
            strict=True,
        ):
            yield Batch(
                now,
                later,
                actions if continuous_size else None,
                choices if branches else None,
                rewards,
                discounts,
            )


def _moments(
    replay: Replay,
    feeder: Feeder,
    draw: Draw,
    sequences_each: int,
    image_shift: int,
    random: np.random.Generator,
    is_later: bool,
) -> Iterator[Moments]:
    rows = seen_rows = draw.reached_rows if is_later else draw.rows
    seen_lengths = draw.lengths
    sizes = _sizes(draw.lengths, sequences_each)
    arrangements: Iterator[Sequence[Sequences | None]] = repeat((None, None), len(sizes))
    if feeder.actor.encoder.memory:
        if is_later:
            seen_rows, seen_lengths = draw.window_rows, draw.window_lengths
        states = feeder.floats(replay.memories(draw.rows[Spans.of_lengths(draw.lengths).starts]))
        positions = draw.reached_positions if is_later else Spans.of_lengths(draw.lengths).positions()
        lengths, wanted = seen_lengths.reshape(-1, sequences_each), (draw.lengths, positions)
        arrangements = zip(*(arrange(lengths, half, wanted) for half in states.chunk(2, 1)), strict=True)
    noise = random.standard_normal((len(rows), feeder.actor.spec.action_spec.continuous_size), np.float32)
    seen = [
        column.shifted(image_shift, random) if image_shift and isinstance(column, Images) else column
        for column in feeder.observations(replay.observations(seen_rows))
    ]
    for observations, (allowed, normal), (for_actor, for_critic) in zip(
        minibatches(seen, _sizes(seen_lengths, sequences_each)),
        minibatches([feeder.floats(replay.columns["allowed"][rows]), feeder.floats(noise)], sizes),
        arrangements,
        strict=True,
    ):
        yield Moments(observations, allowed, normal, for_actor, for_critic)


def _sizes(lengths: Array, sequences_each: int) -> Array:
    return lengths.reshape(-1, sequences_each).sum(1)
