import copy

import pytest
import torch

from trainer.gradients.adam import Adam


def test_the_first_step_is_the_learning_rate_against_the_gradient():
    weights = torch.nn.Parameter(torch.tensor([1.0, 1.0]))
    Adam([weights]).minimize((weights * torch.tensor([100.0, -0.01])).sum(), learning_rate=0.25)
    assert weights.tolist() == pytest.approx([0.75, 1.25], abs=1e-5)


def test_follows_torch_adam():
    torch.manual_seed(0)
    ours = torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    optimizer, reference = Adam(ours.parameters()), torch.optim.Adam(theirs.parameters(), lr=0.01)
    for inputs in torch.randn(50, 4, 3):
        optimizer.minimize(ours(inputs).square().mean(), 0.01)
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_pace_multiplies_the_rate_of_its_parameter_alone():
    first, second, third = parameters = [torch.nn.Parameter(torch.zeros(size)) for size in (1, 2, 1)]
    Adam(parameters, {second: 4.0}).minimize(first.sum() + second.sum() + third.sum(), learning_rate=0.1)
    torch.testing.assert_close(torch.cat(parameters), torch.tensor([-0.1, -0.4, -0.4, -0.1]))
