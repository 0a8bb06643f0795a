"""Self-attention over the entities of buffer sensors, with the shapes of mlagents-learn's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.networks.dense import Dense, joined

SIZE = 128
_HEADS = 4
_INITIAL_DEVIATION = (0.125 / SIZE) ** 0.5
_PADDING_BELOW = 0.01  # an entity's sum of squares; Unity pads with zeros and sends no count
_PADDING_SCORE = -1e6


class Attention(nn.Module):
    """Gives one vector for each agent, whatever the number and order of its entities."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], own_size: int) -> None:
        """`own_size` is that of the agent's other features, which every entity is seen beside."""
        super().__init__()
        self._shapes = shapes
        self._count = sum(count for count, _ in shapes)
        self.entity_embeddings = nn.ModuleList(_dense(size, SIZE) for _, size in shapes)
        if own_size:
            self.own_encoding = _dense(own_size, SIZE)
            self.own_embeddings = nn.ModuleList(_dense(SIZE, SIZE) for _ in shapes)
        self.query, self.key, self.value, self.output = (_dense(SIZE, SIZE) for _ in range(4))

    def forward(self, buffers: Sequence[Tensor], own: Tensor | None) -> Tensor:
        count = self._count
        padding = joined([((entities * entities).sum(2) < _PADDING_BELOW).float() for entities in buffers])
        entities = _normalized(self._embed(buffers, own).reshape(-1, SIZE))

        query, key, value = (
            layer(entities).reshape(-1, count, _HEADS, SIZE // _HEADS).permute(0, 2, 1, 3)
            for layer in (self.query, self.key, self.value)
        )
        # The keys are turned in two moves, as in the models that Barracuda is known to run.
        scores = torch.matmul(query, key.permute(0, 1, 3, 2)) * SIZE**-0.5
        weights = torch.softmax(scores + (padding * _PADDING_SCORE).reshape(-1, 1, 1, count), 3)
        attended = torch.matmul(weights, value).permute(0, 2, 1, 3).reshape(-1, SIZE)
        outputs = _normalized(self.output(attended) + entities).reshape(-1, count, SIZE)

        present = padding * -1.0 + 1.0
        return (outputs * present.reshape(-1, count, 1)).sum(1) / (present.sum(1, True) + 1e-7)

    def _embed(self, buffers: Sequence[Tensor], own: Tensor | None) -> Tensor:
        encoded = None if own is None else functional.silu(self.own_encoding(own))
        parts = []
        for index, (count, size) in enumerate(self._shapes):
            part = self.entity_embeddings[index](buffers[index].reshape(-1, size)).reshape(-1, count, SIZE)
            if encoded is not None:
                # Equal to one layer over each entity joined to the agent, whose half is then computed once.
                part = part + self.own_embeddings[index](encoded).reshape(-1, 1, SIZE)
            parts.append(functional.silu(part))
        return joined(parts)


def _dense(inputs: int, outputs: int) -> Dense:
    return Dense(inputs, outputs, gain=_INITIAL_DEVIATION * inputs**0.5)


def _normalized(rows: Tensor) -> Tensor:
    return functional.layer_norm(rows, (SIZE,))
