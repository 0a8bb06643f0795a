import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from trainer.config.behavior import NetworkSettings
from trainer.networks import dense
from trainer.networks.critics import TwinCritic
from trainer.networks.dense import Dense, onednn_product
from trainer.networks.senses import Percept


def with_gradients(outputs, inputs):
    return [outputs, *torch.autograd.grad(outputs.square().mean(), inputs)]


def largest_error(found, expected):
    return max(((a - b).norm() / b.norm()).item() for a, b in zip(found, expected, strict=True))


def test_a_large_batch_gives_the_values_and_gradients_of_a_plain_product():
    torch.manual_seed(0)
    layer, rows = Dense(300, 200), torch.randn(400, 300, requires_grad=True)
    ways = layer(rows), onednn_product(rows, layer.weight, layer.bias), rows @ layer.weight.T + layer.bias
    usual, convolved, plain = (with_gradients(outputs, [rows, *layer.parameters()]) for outputs in ways)
    assert largest_error(usual + convolved, plain * 2) < 1e-5


@pytest.mark.parametrize(("row_count", "is_rounded"), [(16, False), (400, True), (401, False), (1201, True)])
def test_a_rough_layer_rounds_only_where_that_pays(monkeypatch, row_count, is_rounded):
    monkeypatch.setattr(dense, "_HAS_BFLOAT16", True)
    torch.manual_seed(0)
    layer, rows = Dense(300, 200, is_rough=True), torch.randn(row_count, 300, requires_grad=True)
    ways = layer(rows), rows @ layer.weight.T + layer.bias
    error = largest_error(*(with_gradients(outputs, [rows, *layer.parameters()]) for outputs in ways))
    assert 1e-4 < error < 0.01 if is_rounded else error < 1e-5


def test_large_twin_critics_agree_with_their_plain_form_and_keep_fine_observations(monkeypatch):
    torch.manual_seed(0)
    critic = TwinCritic(200, ActionSpec(3, ()), NetworkSettings(hidden_units=128), 1)
    seen, actions = Percept(torch.randn(512, 200), None), torch.randn(512, 3, requires_grad=True)
    situations, results = [], []
    for is_quick in (True, False):
        monkeypatch.setattr(dense, "_HAS_BFLOAT16", is_quick)
        monkeypatch.setattr(dense, "_HAS_AVX512", is_quick)
        situations.append(critic.situation(seen, None))
        results.append(with_gradients(critic(situations[-1], actions), [actions, *critic.parameters()]))
    assert largest_error(situations[:1], situations[1:]) < 1e-5
    assert 1e-4 < largest_error(*results) < 0.03


def test_a_large_minibatch_gets_the_values_that_its_parts_do():
    torch.manual_seed(0)
    head, rows = TwinCritic(4, ActionSpec(1, ()), NetworkSettings(), 1).head, torch.randn(2, 512, 128)
    torch.nn.init.normal_(head.bias)
    assert largest_error([head(rows)], [torch.cat([head(part) for part in rows.split(64, 1)], 1)]) < 1e-5
