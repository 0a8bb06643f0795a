import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import Parameter
from communicator.unity import schema, side_channels
from tests.support import captures
from tests.support.recorder import decode_capture


@given(st.lists(st.tuples(st.uuids(), st.binary(max_size=40))))
def test_frames_come_back_as_sent(messages):
    assert (
        list(side_channels.unframe(b"".join(side_channels.frame(*message) for message in messages)))
        == messages
    )


def test_engine_settings_are_the_bytes_that_mlagents_learn_sent():
    recorded = schema.Message.FromString(captures.frames("continuous")[1][1]).input.step.side_channel
    ours = side_channels.engine_settings(
        width=84, height=84, quality_level=5, time_scale=20, target_frame_rate=-1, capture_frame_rate=60
    )
    assert ours in recorded


@pytest.mark.parametrize(
    ("parameter", "payload"),
    [
        (Parameter("constant", (1,)), "00000000 0000803f"),
        (Parameter("uniform", (1, 2), 7), "01000000 07000000 00000000 0000803f 00000040"),
        (Parameter("gaussian", (1, 2), 7), "01000000 07000000 01000000 0000803f 00000040"),
        (
            Parameter("multirangeuniform", (1, 2), 7),
            "01000000 07000000 02000000 02000000 0000803f 00000040",
        ),
    ],
)
def test_parameter_bytes(parameter, payload):
    message = side_channels.pack_parameter("g", parameter)
    assert side_channels.read_parameter(message[20:]) == ("g", parameter)
    assert message[:16].hex() == "1e894c530f81ea11a9d0822485860400"
    assert message[20:] == bytes.fromhex("01000000 67" + payload)


def test_statistics_are_those_that_the_game_sent():
    sent = captures.truth("continuous")["stats"]
    received = decode_capture("continuous")[0].stats
    assert [(s.name, s.aggregation.name.title().replace("_", "")) for s in received] == [
        (s["key"], s["method"]) for s in sent
    ]
    assert [stat.value for stat in received] == pytest.approx([stat["value"] for stat in sent])
