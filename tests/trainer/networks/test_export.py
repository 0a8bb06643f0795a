import numpy as np
import onnx
import pytest
import torch

from tests.support.builders import make_spec, make_steps
from trainer.collect.onnx_runtime import open_session
from trainer.collect.policy import Policy
from trainer.config.behavior import NetworkSettings
from trainer.networks.actor_critic import Actor
from trainer.networks.export import acting_graph, unity_graph

# Those in the test models of Unity's own package.
SAFE_OPERATORS = {
    *(
        "Add",
        "ArgMax",
        "Cast",
        "Clip",
        "Concat",
        "Constant",
        "Div",
        "Exp",
        "Gemm",
        "Less",
        "Log",
        "LSTM",
        "MatMul",
    ),
    *(
        "Mul",
        "Multinomial",
        "Pow",
        "RandomNormalLike",
        "ReduceMean",
        "ReduceSum",
        "Reshape",
        "Sigmoid",
        "Slice",
    ),
    *("Softmax", "Sqrt", "Squeeze", "Sub", "Transpose"),
}
SPECS = {
    "continuous": make_spec((4,), 2),
    "one branch": make_spec((4,), 0, (5,)),
    "branches": make_spec((3, 2), 0, (3, 1, 4)),
    "hybrid": make_spec((3, 0, 2), 3, (2, 3)),
}


@pytest.fixture(params=[(name, normalize) for name in SPECS for normalize in (False, True)], ids=str)
def actor(request):
    name, normalize = request.param
    torch.manual_seed(0)
    actor = Actor(SPECS[name], NetworkSettings(normalize=normalize, hidden_units=16))
    actor.scaling.observe([torch.randn(50, *sensor.shape) * 2 + 1 for sensor in actor.spec.observation_specs])
    with torch.no_grad():
        for weights in actor.head.parameters():
            weights += torch.randn_like(weights) * 0.4
    return actor


def random_steps(spec, count, distinct=True):
    random, rows = np.random.default_rng(1), count if distinct else 1
    observations = [
        np.resize(random.normal(0, 4, (rows, *s.shape)), (count, *s.shape)) for s in spec.observation_specs
    ]
    allowed = random.random((rows, sum(spec.action_spec.discrete_branches))) < 0.6
    allowed[:, np.cumsum(spec.action_spec.discrete_branches, dtype=int) - 1] = True
    return make_steps(spec, range(count), observations=observations, allowed=allowed)


def act(actor, steps, deterministic):
    return Policy(actor.spec, acting_graph(actor).serialize(), np.random.default_rng(0), deterministic).act(
        steps
    )


def run_in_unity(actor, steps):
    session = open_session(unity_graph(actor).serialize())
    inputs = {f"obs_{index}": values for index, values in enumerate(steps.observations)}
    if steps.allowed_actions.size:
        inputs["action_masks"] = steps.allowed_actions.astype(np.float32)
    return dict(
        zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True)
    )


def test_the_model_meets_the_contract(actor):
    model = onnx.load_from_string(unity_graph(actor).serialize())
    onnx.checker.check_model(model, full_check=True)
    graph, (size, branches) = model.graph, actor.spec.action_spec

    def described(values):
        types = {value.name: value.type.tensor_type for value in values}
        return {
            name: (t.elem_type, [d.dim_param or d.dim_value for d in t.shape.dim])
            for name, t in types.items()
        }

    real, integer = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
    inputs = {
        f"obs_{i}": (real, ["batch", *sensor.shape]) for i, sensor in enumerate(actor.spec.observation_specs)
    }
    outputs, constants = {}, {"version_number": [3], "memory_size": [0]}
    if size:
        constants["continuous_action_output_shape"] = [size]
        outputs |= dict.fromkeys(
            ["continuous_actions", "deterministic_continuous_actions"], (real, ["batch", size])
        )
    if branches:
        inputs["action_masks"] = (real, ["batch", sum(branches)])
        constants["discrete_action_output_shape"] = [list(branches)]
        outputs |= dict.fromkeys(
            ["discrete_actions", "deterministic_discrete_actions"], (integer, ["batch", len(branches)])
        )
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}

    assert (model.ir_version, model.opset_import[0].version) == (6, 9)
    assert described(graph.input) == inputs
    assert described(graph.output) == outputs | {
        name: (real, list(np.shape(v))) for name, v in constants.items()
    }
    assert {name: stored[name].tolist() for name in constants} == constants
    assert {node.op_type for node in graph.node} <= SAFE_OPERATORS
    for node in graph.node:
        if node.op_type == "Gemm":
            assert node.input[1] in stored and node.input[2] in stored
        if node.op_type == "Softmax":
            assert onnx.helper.get_node_attr_value(node, "axis") == 1


def test_deterministic_outputs_are_the_actions_sent_in_training(actor):
    steps = random_steps(actor.spec, 200)
    actions, outputs = act(actor, steps, deterministic=True)[0], run_in_unity(actor, steps)
    np.testing.assert_allclose(
        outputs.get("deterministic_continuous_actions", np.zeros((200, 0))), actions.continuous, atol=1e-6
    )
    np.testing.assert_array_equal(
        outputs.get("deterministic_discrete_actions", np.zeros((200, 0))), actions.discrete
    )


def test_sampled_outputs_are_distributed_as_in_training(actor):
    steps = random_steps(actor.spec, 20000, distinct=False)
    actions, outputs = act(actor, steps, deterministic=False)[0], run_in_unity(actor, steps)
    for statistic in (np.mean, np.std) if actions.continuous.size else ():
        np.testing.assert_allclose(
            statistic(outputs["continuous_actions"], 0), statistic(actions.continuous, 0), atol=0.03
        )
    start = 0
    for branch, size in enumerate(actor.spec.action_spec.discrete_branches):
        shares = [
            np.bincount(a[:, branch], minlength=size) / len(a)
            for a in (outputs["discrete_actions"], actions.discrete)
        ]
        np.testing.assert_allclose(*shares, atol=0.03)
        assert not np.sum(shares, 0)[~steps.allowed_actions[0, start : start + size]].any()
        start += size


def test_acting_gives_the_log_probs_that_learning_computes(actor):
    steps = random_steps(actor.spec, 100)
    _, choices = act(actor, steps, deterministic=False)
    distribution = actor(
        list(map(torch.from_numpy, steps.observations)), torch.from_numpy(steps.allowed_actions).float()
    )
    expected = distribution.log_probs(
        torch.from_numpy(choices.continuous), torch.from_numpy(choices.discrete)
    )
    np.testing.assert_allclose(choices.log_probs, expected.detach(), atol=1e-4)


def test_all_zero_inputs_give_no_nan(actor):
    """Unity runs this when it loads a model, and a release build can mask a whole branch."""
    steps = make_steps(actor.spec, [0], allowed=False)
    assert all(np.isfinite(values).all() for values in run_in_unity(actor, steps).values())
    assert np.isfinite(act(actor, steps, deterministic=False)[1].log_probs).all()
