"""--initialize-from after the game has changed."""

import numpy as np
import pytest
import torch

from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training, save
from trainer.collect.policy import Policy
from trainer.errors import TrainerError
from trainer.run.learner import Learner
from trainer.storage.folder import RunFolder

CAMERA, ITEMS = ("Camera", (3, 20, 20)), ("Buffer", (3, 2))
VECTOR, STACK = ("VectorSensor_size2", 2), ("StackingSensor_size2_VectorSensor_size2", 4)
# The old sensors, the new ones, and for each old one: its new place, and where its values are there.
ALL = np.s_[:]
CHANGES = {
    "a longer vector": ([VECTOR], [("VectorSensor_size5", 5)], [(0, np.s_[:2])]),
    "a longer stacked vector": (
        [STACK],
        [("StackingSensor_size2_VectorSensor_size3", 6)],
        [(0, [0, 1, 3, 4])],
    ),
    "a deeper stack": ([VECTOR], [STACK], [(0, np.s_[2:])]),
    "a sensor of the same size in front": ([VECTOR], [("Rays", 2), VECTOR], [(1, ALL)]),
    "a camera and a buffer": ([VECTOR], [ITEMS, CAMERA, VECTOR], [(2, ALL)]),
    "a vector beside a buffer": ([ITEMS], [ITEMS, VECTOR], [(0, ALL)]),
    "everything grown": (
        [ITEMS, CAMERA, ("Goal", 2), VECTOR],
        [("A", 3), ("Buffer", (3, 4)), CAMERA, ("Goal", 3), ("VectorSensor_size3", 3)],
        [(1, np.s_[:2]), (2, ALL), (3, np.s_[:2]), (4, np.s_[:2])],
    ),
    "a first goal": ([VECTOR], [("Goal", 2), VECTOR], [(1, ALL)]),
}


def spec_of(sensors, continuous, branches):
    names, shapes = zip(*sensors, strict=True)
    spec = make_spec(shapes, continuous, branches, [i for i, name in enumerate(names) if name == "Goal"])
    spec.observation_specs[:] = [
        s._replace(name=name) for s, name in zip(spec.observation_specs, names, strict=True)
    ]
    return spec


def trained(spec, settings, folder):
    training, random = Training(settings), np.random.default_rng(0)
    for _ in range(6):
        seen = [random.normal(2, 1, (16, *sensor.shape)) for sensor in spec.observation_specs]
        training.respond(make_steps(spec, range(16), rewards=random.random(16), observations=seen))
    assert training.metric("Policy/Entropy")
    save(training.learners["Test"], RunFolder(folder))
    return training.learners["Test"], RunFolder(folder).checkpoint("Test")


def settings_of(algorithm, **changes):
    values = {"batch_size": 16, "buffer_size": 32, "time_horizon": 2, "hidden_units": 8, "normalize": True}
    return make_settings(trainer_type=algorithm, learning_rate=0.01, **values | changes)


def decide(learner, spec, observations, memory_size=0):
    policy = Policy(spec, learner.acting_graph(), np.random.default_rng(0), deterministic=True)
    return policy.act(
        make_steps(spec, range(30), observations=observations), np.ones((30, memory_size), "f")
    )[0]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("algorithm", "num_layers", "memory_size"), [("ppo", 1, 0), ("sac", 2, 4), ("poca", 2, 0)]
)
def test_the_agent_acts_as_before_and_the_run_says_what_changed(
    change, algorithm, num_layers, memory_size, tmp_path
):
    old_sensors, new_sensors, places = CHANGES[change]
    memory = {"memory_size": memory_size, "sequence_length": 2} if memory_size else None
    settings = settings_of(algorithm, num_layers=num_layers, memory=memory)
    old_spec, spec = spec_of(old_sensors, 1, (3, 2)), spec_of(new_sensors, 2, (5, 2, 4))
    old, path = trained(old_spec, settings, tmp_path)
    notices = []
    learner = Learner("Test", spec, settings, 5, notices.append)
    with pytest.raises(TrainerError, match="--initialize-from"):
        learner.load(path, True)
    learner.load(path, False)

    seen = [np.random.default_rng(1).normal(2, 1, (30, *sensor.shape)) for sensor in spec.observation_specs]
    before = decide(old, old_spec, [seen[place][..., values] for place, values in places], memory_size)
    after = decide(learner, spec, seen, memory_size)
    np.testing.assert_allclose(after.continuous, np.pad(before.continuous, [(0, 0), (0, 1)]), atol=1e-5)
    np.testing.assert_array_equal(after.discrete, np.pad(before.discrete, [(0, 0), (0, 1)]))
    text = " ".join(notice.text for notice in notices)
    assert (
        "continuous actions go from 1 to 2" in text
        and "from [3, 2] to [5, 2, 4]" in text
        and "no effect at first" in text
    )
    assert ("the critic" in text) == (algorithm != "ppo")


def test_a_new_observation_gets_statistics_of_its_own_and_the_critic_keeps_its_weights(tmp_path):
    _, path = trained(spec_of([VECTOR], 1, ()), settings_of("ppo"), tmp_path)
    old = torch.load(path)["networks"]
    learner = Learner("Test", spec_of([("VectorSensor_size3", 3)], 1, ()), settings_of("ppo"), 5, print)
    learner.load(path, False)
    save(learner, RunFolder(tmp_path))
    new = torch.load(path)["networks"]
    assert new["actor.scaling.normalizers.0.count"].tolist() == [
        *old["actor.scaling.normalizers.0.count"].tolist(),
        0,
    ]
    first = "critic.encoder.layers.0.weight"
    assert torch.equal(new[first], torch.nn.functional.pad(old[first], (0, 1)))


def test_ppo_can_start_poca_and_a_resumed_run_can_gain_a_reward(tmp_path):
    spec, seen = spec_of([VECTOR], 1, ()), [np.ones((30, 2))]
    old, path = trained(spec, settings_of("ppo"), tmp_path)
    curious = settings_of("ppo", reward_signals={"extrinsic": {}, "curiosity": {}})
    for settings, resume, fresh in (
        (settings_of("poca"), False, "the critic."),
        (curious, True, "the critic, curiosity, the optimizers."),
    ):
        notices = []
        learner = Learner("Test", spec, settings, 5, notices.append)
        learner.load(path, resume)
        assert notices[-1].text.endswith(fresh)
        np.testing.assert_array_equal(
            decide(learner, spec, seen).continuous, decide(old, spec, seen).continuous
        )


def test_a_resumed_run_can_shrink_a_reward_model(tmp_path):
    def with_layers(count):
        return settings_of("ppo", reward_signals={"rnd": {"network_settings": {"num_layers": count}}})

    spec, notices = spec_of([VECTOR], 1, ()), []
    _, path = trained(spec, with_layers(3), tmp_path)
    Learner("Test", spec, with_layers(2), 5, notices.append).load(path, True)
    assert notices[-1].text.endswith("RND, the optimizers.")
