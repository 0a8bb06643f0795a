"""The LSTM. A state is its output followed by its cell, each half of memory_size."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from communicator.game import Array

_DEPTH_MULTIPLE = 4


class Sequences(NamedTuple):
    """How rows that lie back to back are arranged in time."""

    grid: Tensor  # [depth, sequences]: a row; a shorter sequence repeats its last
    picks: Tensor  # the cells of the flattened grid whose outputs are wanted
    states: Tensor  # [sequences, memory size]: before each one's first row

    @classmethod
    def of(
        cls, lengths: Array, states: Tensor, wanted: tuple[Array, Array] | None = None, depth: int = 0
    ) -> "Sequences":
        """`wanted` is how many outputs of each sequence, and their positions in it. The default is all."""
        # oneDNN takes longer to prepare for a new shape than to run it.
        depth = depth or -(-int(lengths.max()) // _DEPTH_MULTIPLE) * _DEPTH_MULTIPLE
        times, ends = np.arange(depth), lengths.cumsum()
        grid = np.minimum(times[:, None] + (ends - lengths), ends - 1)
        if wanted:
            sequences, positions = np.repeat(np.arange(len(lengths)), wanted[0]), wanted[1]
        else:
            sequences, positions = (times < lengths[:, None]).nonzero()
        picks = positions * len(lengths) + sequences
        return cls(
            torch.from_numpy(grid).to(states.device), torch.from_numpy(picks).to(states.device), states
        )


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

    def unroll(self, rows: Tensor, sequences: Sequences) -> tuple[Tensor, Tensor]:
        """The wanted outputs, and the final states. Those are right for sequences as long as the grid."""
        output, cell = (half.contiguous() for half in sequences.states.unsqueeze(0).chunk(2, 2))
        outputs, final = self(functional.embedding(sequences.grid, rows), (output, cell))
        return outputs.flatten(0, 1).index_select(0, sequences.picks), torch.cat(final, 2)[0]

    def step(self, rows: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """One decision, in plain operations: Unity's pixel-shader backend has no LSTM."""
        size = self.hidden_size
        gates = functional.linear(rows, self.weight_ih_l0, self.bias_ih_l0)  # type: ignore[arg-type]
        gates = gates + functional.linear(states[:, 0:size], self.weight_hh_l0, self.bias_hh_l0)  # type: ignore[arg-type]
        write, keep, content, read = (gates[:, gate * size : (gate + 1) * size] for gate in range(4))
        cell = torch.sigmoid(keep) * states[:, size : 2 * size] + torch.sigmoid(write) * torch.tanh(content)
        output = torch.sigmoid(read) * torch.tanh(cell)
        return output, torch.cat([output, cell], 1)
