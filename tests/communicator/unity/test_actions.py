import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from mlagents_envs.base_env import ActionSpec

from communicator.game import Actions
from communicator.unity import schema
from communicator.unity.actions import ActionEncoder


def test_bytes_of_a_hybrid_action():
    encoded = ActionEncoder(ActionSpec(1, (3, 4))).encode(Actions(np.array([[1.0]]), np.array([[2, 0]])))
    assert encoded.hex(" ") == "0a 0a 32 04 00 00 80 3f 3a 02 02 00"


@given(st.integers(1, 20), st.integers(0, 50), st.lists(st.integers(1, 20000), max_size=4))
def test_protobuf_reads_back_any_actions(count, continuous_size, branches):
    random = np.random.default_rng(count)
    continuous = random.normal(size=(count, continuous_size)).astype(np.float32)
    discrete = random.integers(0, branches or 1, (count, len(branches)))
    encoded = ActionEncoder(ActionSpec(continuous_size, tuple(branches))).encode(
        Actions(continuous, discrete)
    )
    merged = schema.ActionColumns.FromString(encoded).merged
    assert len(schema.Records.FromString(encoded).rows) == count
    assert (merged.continuous[:], merged.discrete[:]) == (
        continuous.ravel().tolist(),
        discrete.ravel().tolist(),
    )
