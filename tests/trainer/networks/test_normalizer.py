import pytest
import torch

from trainer.networks.normalizer import Normalizer


def test_two_batches_by_hand():
    normalizer = Normalizer(2)
    normalizer.observe(torch.tensor([[1.0, 7.0], [3.0, 7.0]]))
    normalizer.observe(torch.tensor([[8.0, 7.0]]))
    # The mean is 4. The squared deviations are 9 + 1 + 16, plus the starting 1, over 3 values: 9.
    scaled = normalizer(torch.tensor([[10.0, 7.0], [-99.0, 99.0]]))
    assert scaled.flatten().tolist() == pytest.approx([2, 0, -5, 5])
