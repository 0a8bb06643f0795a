"""Every combination of algorithm, sensor kind, action kind and memory, in torch, in training and in Unity."""

import itertools

import numpy as np
import onnx
import pytest
import torch

from tests.support.builders import make_settings, make_spec, make_steps
from trainer.collect.policy import Policy
from trainer.experience.pictures import as_floats
from trainer.networks.actor import Actor
from trainer.networks.export import acting_graph, unity_graph
from trainer.onnx_runtime import open_session

# Those in the test models of Unity's own package.
SAFE_OPERATORS = set(
    """Add ArgMax Cast Clip Concat Constant Div Exp Gemm Less Log LSTM MatMul Mul Multinomial Pow
    RandomNormalLike ReduceMean ReduceSum Reshape Sigmoid Slice Softmax Sqrt Squeeze Sub Transpose""".split()  # noqa: SIM905
)
# Barracuda 2.0.0 and Sentis import these too, and the models of mlagents-learn have them.
SAFE_OPERATORS |= {"Conv", "MaxPool", "Relu", "LeakyRelu", "Tanh"}

SENSORS = {  # shapes, goal signals, settings
    "vector": ([4], (), {}),
    "normalized": ([3, 0, 2], (), {"normalize": True}),
    "simple": ([(3, 20, 24)], (), {}),
    "nature_cnn": ([(1, 36, 37)], (), {"vis_encode_type": "nature_cnn"}),
    "standardized": ([(4, 24, 32), 3], (), {"vis_encode_type": "standardized"}),
    "resnet": ([(6, 17, 15)], (), {"vis_encode_type": "resnet"}),
    "match3": ([(7, 5, 6)], (), {"vis_encode_type": "match3"}),
    "fully_connected": ([(2, 1, 3)], (), {"vis_encode_type": "fully_connected"}),
    "buffer": ([(5, 3)], (), {}),
    "hyper": ([4, 2], [1], {}),
    "goal unused": ([4, 2], [1], {"goal_conditioning_type": "none"}),
    "everything": ([(4, 3), (3, 20, 20), 3, (2, 5), 2], [1, 4], {"normalize": True, "num_layers": 1}),
}
ACTIONS = {"continuous": (2, ()), "discrete": (0, (5,)), "hybrid": (3, (3, 1, 4))}
MEMORY_SIZE = 6


def make_actor(algorithm, sensors, actions, has_memory):
    shapes, goals, changes = SENSORS[sensors]
    if has_memory:
        changes = changes | {"memory": {"memory_size": MEMORY_SIZE}}
    torch.manual_seed(0)
    spec = make_spec(shapes, *ACTIONS[actions], goals)
    actor = Actor(spec, make_settings(hidden_units=16, **changes).network_settings, algorithm == "sac")
    seen = [np.random.default_rng(0).normal(1, 2, (9, *sensor.shape)) for sensor in spec.observation_specs]
    actor.scaling.observe(seen, np.arange(9))
    with torch.no_grad():
        for weights in actor.parameters():
            weights += torch.randn_like(weights) * (0.4 if weights.numel() < 200 else 0.03)
    return actor


def random_steps(spec, count, distinct=True, seed=1):
    random, rows = np.random.default_rng(seed), count if distinct else 1
    observations = []
    for shape in (sensor.shape for sensor in spec.observation_specs):
        values = random.normal(0, 2, (rows, *shape))
        if len(shape) == 2:
            values *= random.random((rows, shape[0], 1)) < 0.5
        if len(shape) == 3:
            values = random.integers(0, 256, (rows, *shape), np.uint8)
        observations.append(np.resize(values, (count, *shape)))
    allowed = random.random((rows, sum(spec.action_spec.discrete_branches))) < 0.6
    allowed[:, np.cumsum(spec.action_spec.discrete_branches, dtype=int) - 1] = True
    return make_steps(spec, range(count), observations=observations, allowed=allowed)


def policy_of(actor, deterministic):
    return Policy(actor.spec, acting_graph(actor).serialize(), np.random.default_rng(0), deterministic)


def run_in_unity(session, steps, memories):
    inputs = {f"obs_{index}": as_floats(values) for index, values in enumerate(steps.observations)}
    if steps.allowed_actions.size:
        inputs["action_masks"] = steps.allowed_actions.astype(np.float32)
    if memories.size:
        inputs["recurrent_in"] = memories[:, None]
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def check_contract(model, spec, memory_size):
    onnx.checker.check_model(model, full_check=True)
    graph, (size, branches) = model.graph, spec.action_spec

    def described(values):
        types = {value.name: value.type.tensor_type for value in values}
        return {
            name: (t.elem_type, [d.dim_param or d.dim_value for d in t.shape.dim])
            for name, t in types.items()
        }

    real, integer = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
    inputs = {f"obs_{i}": (real, ["batch", *sensor.shape]) for i, sensor in enumerate(spec.observation_specs)}
    outputs, constants = {}, {"version_number": [3], "memory_size": [memory_size]}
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
    if memory_size:
        inputs["recurrent_in"] = outputs["recurrent_out"] = (real, ["batch", 1, memory_size])
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}

    assert (model.ir_version, model.opset_import[0].version) == (6, 9)
    assert described(graph.input) == inputs
    assert described(graph.output) == outputs | {
        name: (real, list(np.shape(v))) for name, v in constants.items()
    }
    assert {name: stored[name].tolist() for name in constants} == constants
    assert {node.op_type for node in graph.node} <= SAFE_OPERATORS
    for node in graph.node:
        if node.op_type in ("Gemm", "Conv"):
            assert node.input[1] in stored and node.input[2] in stored
        if node.op_type == "Softmax":
            assert onnx.helper.get_node_attr_value(node, "axis") > 0


@pytest.mark.parametrize(
    ("algorithm", "sensors", "actions", "has_memory"),
    list(itertools.product(["ppo", "sac"], SENSORS, ACTIONS, [False, True])),
)
def test_unitys_model_meets_the_contract_and_acts_like_the_policy(algorithm, sensors, actions, has_memory):
    actor, count = make_actor(algorithm, sensors, actions, has_memory), 20
    model = unity_graph(actor).serialize()
    check_contract(onnx.load_from_string(model), actor.spec, has_memory * MEMORY_SIZE)
    session, policy = open_session(model), policy_of(actor, deterministic=True)

    # Unity runs this when it loads a model, and a release build can mask a whole branch.
    memories = np.zeros((count, has_memory * MEMORY_SIZE), np.float32)
    blank = make_steps(actor.spec, range(count), allowed=False)
    assert all(np.isfinite(values).all() for values in run_in_unity(session, blank, memories).values())
    assert np.isfinite(policy.act(blank, memories)[1].log_probs).all()

    for decision in range(3):
        steps = random_steps(actor.spec, count, seed=decision)
        outputs = run_in_unity(session, steps, memories)
        sent, choices, next_memories = policy.act(steps, memories)
        for kind, values in sent._asdict().items():
            np.testing.assert_allclose(
                outputs.get(f"deterministic_{kind}_actions", values[:, :0]), values, atol=1e-5
            )

        seen = [torch.from_numpy(as_floats(values)) for values in steps.observations]
        allowed = torch.from_numpy(steps.allowed_actions).float()
        with torch.no_grad():
            distribution, states = actor(seen, allowed, torch.from_numpy(memories))
            log_probs = distribution.log_probs(*map(torch.from_numpy, choices[:2]))
        np.testing.assert_allclose(choices.log_probs, log_probs, atol=1e-3)
        if distribution.gaussian:
            np.testing.assert_allclose(choices.continuous, distribution.gaussian.mean, atol=1e-3)
        if has_memory:
            np.testing.assert_allclose(outputs["recurrent_out"][:, 0], next_memories, atol=1e-5)
            np.testing.assert_allclose(states, next_memories, atol=1e-4)
            memories = next_memories


@pytest.mark.parametrize(("algorithm", "actions"), list(itertools.product(["ppo", "sac"], ACTIONS)))
def test_sampled_outputs_are_distributed_as_in_training(algorithm, actions):
    actor, no_memories = make_actor(algorithm, "normalized", actions, has_memory=False), np.zeros(0)
    steps = random_steps(actor.spec, 40000, distinct=False)
    sent = policy_of(actor, deterministic=False).act(steps, no_memories)[0]
    outputs = run_in_unity(open_session(unity_graph(actor).serialize()), steps, no_memories)
    for statistic in (np.mean, np.std) if sent.continuous.size else ():
        np.testing.assert_allclose(
            statistic(outputs["continuous_actions"], 0), statistic(sent.continuous, 0), atol=0.03
        )
    start = 0
    for branch, size in enumerate(actor.spec.action_spec.discrete_branches):
        shares = [
            np.bincount(a[:, branch], minlength=size) / len(a)
            for a in (outputs["discrete_actions"], sent.discrete)
        ]
        np.testing.assert_allclose(*shares, atol=0.03)
        assert not np.sum(shares, 0)[~steps.allowed_actions[0, start : start + size]].any()
        start += size


def test_the_model_for_barracuda_takes_buffers_as_its_sensors_write_them():
    actor, no_memories = make_actor("ppo", "everything", "continuous", has_memory=False), np.zeros(0)
    steps = random_steps(actor.spec, 20)
    expected = policy_of(actor, deterministic=True).act(steps, no_memories)[0].continuous
    for index in (0, 3):
        _, entities, features = steps.observations[index].shape
        # Element [n, f] gets the flat value number f * entities + n.
        numbers = np.arange(features) * entities + np.arange(entities)[:, None]
        steps.observations[index] = steps.observations[index].reshape(20, -1)[:, numbers]

    def is_right(for_barracuda):
        model = unity_graph(actor, for_barracuda).serialize()
        check_contract(onnx.load_from_string(model), actor.spec, memory_size=0)
        outputs = run_in_unity(open_session(model), steps, no_memories)
        return np.allclose(outputs["deterministic_continuous_actions"], expected, atol=1e-5)

    assert is_right(for_barracuda=True) and not is_right(for_barracuda=False)
