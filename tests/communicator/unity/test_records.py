import pickle
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.errors import GameError
from communicator.game import DECISION, DONE, INTERRUPTED
from communicator.unity import schema
from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.records import RecordDecoder, split_wire_name
from communicator.unity.wire import field_prefix
from tests.support import captures
from tests.support.outside import PEER, needs_mlagents_envs
from tests.support.recorder import decode_capture


def decoder_for(payload, branches=()):
    message = schema.Message()
    parameters = message.output.introduction.behaviors.add(
        name="A?team=0", actions={"branch_sizes": branches}
    )
    return RecordDecoder(parameters, payload, "4.0.0")


def vector(*values):
    return schema.Observation(shape=[len(values)], floats={"values": values}).SerializeToString()


@pytest.mark.parametrize(
    ("wire_name", "expected"),
    [("Ball?team=0", ("Ball", 0)), ("a#b:c?d?team=-2", ("a#b:c?d", -2)), ("Plain", ("Plain", 0))],
)
def test_team_is_split_off_any_name(wire_name, expected):
    assert split_wire_name(wire_name) == expected


@given(
    st.lists(
        st.tuples(
            st.integers(0, 2**31 - 1), st.sampled_from([DECISION, DONE, INTERRUPTED]), st.integers(-2, 2)
        ),
        min_size=1,
    ),
    st.lists(st.integers(1, 40), min_size=1, max_size=3),
)
def test_what_a_game_encodes_is_decoded(rows, sensor_sizes):
    ids, kinds, rewards = map(np.array, zip(*rows, strict=True))
    random = np.random.default_rng(len(rows))
    observations = [random.normal(size=(len(rows), size)).astype(np.float32) for size in sensor_sizes]
    forbidden = random.random((len(rows), 5)) < 0.5
    behavior = Behavior("A", list(map(vector_sensor, sensor_sizes)), branch_sizes=(2, 3))
    payload = behavior.encode(Records(behavior, ids, kinds, observations, rewards, forbidden))

    steps = decoder_for(payload, (2, 3)).decode(payload)

    assert list(zip(steps.agent_ids, steps.kinds, steps.rewards, strict=True)) == rows
    assert all(map(np.array_equal, steps.observations, observations))
    assert np.array_equal(steps.allowed_actions, ~forbidden)


def test_an_empty_mask_allows_everything_beside_agents_that_mask():
    rows = [{"observations": [vector(1)]}, {"id": 1, "forbidden": [True, False], "observations": [vector(2)]}]
    payload = schema.Records(rows=rows).SerializeToString()
    assert decoder_for(payload, (2,)).decode(payload).allowed_actions.tolist() == [
        [True, True],
        [False, True],
    ]


def test_unpacked_floats_are_read():
    floats = b"".join(b"\x0d" + struct.pack("<f", value) for value in (1.5, -2))
    observation = b"\x08\x02" + field_prefix(4, len(floats)) + floats
    payload = schema.Records(rows=[{"observations": [observation]}]).SerializeToString()
    assert decoder_for(payload).decode(payload).observations[0].tolist() == [[1.5, -2]]


def test_agents_with_different_sensors_are_refused_even_if_the_total_fits():
    rows = [{"observations": [vector(*[0.0] * size)]} for size in (2, 1, 3)]
    payload = schema.Records(rows=rows).SerializeToString()
    with pytest.raises(GameError, match="do not all have the same observations"):
        decoder_for(payload).decode(payload)


@needs_mlagents_envs
# mlagents_envs 1.1.0 rejects the images of package 2.x.
@pytest.mark.parametrize("name", [name for name in captures.NAMES if name != "visual_sdk2"])
def test_mlagents_envs_decodes_the_same(name):
    oracle = subprocess.run(
        [PEER / "python", Path(__file__).with_name("oracle.py")],
        input=pickle.dumps(captures.frames(name)[0]),
        capture_output=True,
        check=True,
    )
    # It takes every package's floats to be channels first, which is right only from 4.0.1.
    recorder, _ = decode_capture(name, package_version="4.0.1")
    for steps, (wire_name, decisions, endings) in zip(
        recorder.steps, pickle.loads(oracle.stdout), strict=True
    ):
        assert wire_name == f"{steps.behavior}?team={steps.team}"
        for rows, theirs in ((steps.kinds == DECISION, decisions), (steps.kinds != DECISION, endings)):
            assert np.array(steps.agent_ids)[rows].tolist() == theirs["agent_id"]
            assert steps.rewards[rows].tolist() == theirs["reward"]
            assert steps.group_ids[rows].tolist() == theirs["group_id"]
            assert steps.group_rewards[rows].tolist() == theirs["group_reward"]
            for ours, expected in zip(steps.observations, theirs["obs"], strict=True):
                if rows.any() and ours.dtype == np.uint8:  # gray is the mean of three colors, rounded
                    np.testing.assert_allclose(ours[rows], np.multiply(expected, 255), atol=0.34)
                elif rows.any():
                    assert ours[rows].tolist() == expected
        assert (steps.kinds[steps.kinds != DECISION] == INTERRUPTED).tolist() == endings["interrupted"]
        if decisions["forbidden"]:
            assert (~steps.allowed_actions[steps.kinds == DECISION]).tolist() == decisions["forbidden"]
