import pytest
import torch

from tests.support.builders import make_settings, make_spec
from trainer.networks.attention import Attention
from trainer.networks.hyper import HyperLayer
from trainer.networks.senses import Senses


def test_attention_ignores_order_and_padding_but_no_entity():
    torch.manual_seed(0)
    few, many = Attention([(2, 3)], own_size=2), Attention([(5, 3)], own_size=2)
    many.load_state_dict(few.state_dict())
    entities, own, padded = torch.randn(4, 2, 3), torch.randn(4, 2), torch.zeros(4, 5, 3)
    padded[:, [3, 1]] = entities
    torch.testing.assert_close(many([padded], own), few([entities], own))
    padded[:, 0] = 0.1
    assert not torch.allclose(many([padded], own), few([entities], own), atol=1e-3)
    assert not many([padded * 0], own).any()


def test_the_shortcut_for_few_goals_gives_each_agent_its_own_goals_layer():
    torch.manual_seed(0)
    layer, hidden, goals = HyperLayer(5, 4, goal_size=3), torch.randn(6, 5), torch.eye(3)[[2, 0, 2, 1, 0, 0]]
    torch.testing.assert_close(layer(hidden, goals), layer(hidden, goals.clone().requires_grad_()))


@pytest.mark.parametrize(
    ("encoder", "flat_size"),
    [
        ("simple", 32 * 9 * 9),
        ("nature_cnn", 64 * 7 * 7),
        ("resnet", 32 * 9 * 9),
        ("match3", 144 * 80 * 80),
        ("fully_connected", 3 * 84 * 84),
    ],
)
def test_the_encoders_have_their_known_sizes(encoder, flat_size):
    senses = Senses(
        make_spec([(3, 84, 84)]), make_settings(vis_encode_type=encoder, hidden_units=1).network_settings
    )
    assert senses.encoders["0"].dense.in_features == flat_size
