"""The LSTM. A state is its output followed by its cell, each half of memory_size."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from communicator.game import Array
from trainer.experience.spans import Spans

_DEPTH_MULTIPLE = 4


class Sequences(NamedTuple):
    """How rows that lie back to back are arranged in time."""

    grid: Tensor  # [depth, sequences]: a row; a shorter sequence repeats its last
    picks: Tensor  # the cells of the flattened grid whose outputs are wanted
    states: tuple[Tensor, ...]  # outputs and cells, each [1, sequences, half the memory size], at the start


def arrange(
    lengths: Array, states: Tensor, wanted: tuple[Array, Array] | None = None, is_exact: bool = False
) -> list[Sequences]:
    """Many minibatches at once: `lengths` is [minibatches, sequences], and `states` has a row for each.

    `wanted` is how many outputs of each sequence, and their positions in it. The default is all.
    """
    count, width = lengths.shape
    depths = lengths.max(1)
    if not is_exact:  # oneDNN takes longer to prepare for a new shape than to run it
        depths += -depths % _DEPTH_MULTIPLE
    ends = lengths.cumsum(1)[:, None]
    grids = np.minimum(np.arange(depths.max())[:, None] + ends - lengths[:, None], ends - 1)
    counts, positions = wanted or (lengths, Spans.of_lengths(lengths.ravel()).positions())
    picks = positions * width + np.repeat(np.tile(np.arange(width), count), counts.ravel())
    halves = states.reshape(count, 1, width, 2, -1).permute(3, 0, 1, 2, 4).contiguous()
    return [
        Sequences(grid[:depth], picked, (outputs, cells))
        for grid, depth, picked, outputs, cells in zip(
            torch.from_numpy(grids).to(states.device),
            depths.tolist(),
            torch.from_numpy(picks).to(states.device).split(counts.reshape(count, -1).sum(1).tolist()),
            *halves,
            strict=True,
        )
    ]


class Memory(nn.LSTM):
    def __init__(self, inputs: int, memory_size: int) -> None:
        """Initialized as in mlagents-learn."""
        super().__init__(inputs, memory_size // 2)
        self.state_size = memory_size
        with torch.no_grad():
            for name, values in self.named_parameters():
                for gate, block in enumerate(values.chunk(4)):
                    if name.startswith("weight"):
                        nn.init.xavier_uniform_(block)
                    else:
                        block.fill_(gate == 1)  # the forget gate starts open

    def unroll(self, rows: Tensor, sequences: Sequences) -> tuple[Tensor, list[Tensor]]:
        """The wanted outputs, and the final states' halves, which suit sequences as long as the grid."""
        inputs = functional.embedding(sequences.grid, rows)
        weights = list(self._parameters.values())
        # What calling the module does, after checks that take a tenth as long as a small minibatch.
        outputs, *final = torch.lstm(inputs, sequences.states, weights, True, 1, 0.0, True, False, False)  # type: ignore[arg-type]
        return outputs.flatten(0, 1).index_select(0, sequences.picks), final

    def step(self, rows: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """One decision, in plain operations: Unity's pixel-shader backend has no LSTM."""
        size = self.hidden_size
        gates = functional.linear(rows, self.weight_ih_l0, self.bias_ih_l0)  # type: ignore[arg-type]
        gates = gates + functional.linear(states[:, 0:size], self.weight_hh_l0, self.bias_hh_l0)  # type: ignore[arg-type]
        write, keep, content, read = (gates[:, gate * size : (gate + 1) * size] for gate in range(4))
        cell = torch.sigmoid(keep) * states[:, size : 2 * size] + torch.sigmoid(write) * torch.tanh(content)
        output = torch.sigmoid(read) * torch.tanh(cell)
        return output, torch.cat([output, cell], 1)
