"""MA-POCA (Cohen et al. 2022): PPO for groups whose members may leave and join.

Every member learns from its group's whole reward. Its baseline knows what its teammates did, but not what it
did, so the advantage is its own share. A member that leaves is credited with what its group goes on to earn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from communicator.game import Array
from trainer.algorithms.ppo import PPO
from trainer.experience.rollout import NOBODY, Trajectories
from trainer.gradients.feeding import Column
from trainer.networks.senses import Percept


@dataclass(frozen=True)
class _Teammates:
    """Stands in for a tensor [records, most teammates, width], and makes one minibatch at a time."""

    table: Tensor  # its last row, all zeros, is NOBODY's
    rows: Array

    def __getitem__(self, rows: Array) -> "_Teammates":
        return replace(self, rows=self.rows[rows])

    def split(self, sizes: list[int]) -> Iterator[Tensor]:
        every_row = torch.from_numpy(self.rows).to(self.table.device)
        return (self.table[rows] for rows in every_row.split(sizes))


class POCA(PPO):
    def _teammates(self, trajectories: Trajectories, percept: Percept) -> list[Column]:
        """Their features are those from the start of the update, which spares the senses a pass for each."""
        feeder, company, choices = self._feeder, trajectories.company, trajectories.choices
        assert company
        actions = feeder.flat_actions(feeder.sent(choices.continuous), choices.discrete)
        table = torch.cat([percept.features, actions, actions.new_ones(len(actions), 1)], 1)
        return [_Teammates(torch.cat([table, table[:1] * 0]), company.rows_of(company.mates))]

    def _heirs(self, trajectories: Trajectories) -> tuple[Array, Array] | None:
        assert trajectories.company
        return trajectories.company.heirs != NOBODY, trajectories.company.rows_of(trajectories.company.heirs)
