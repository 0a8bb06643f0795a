"""Each limit is refused by name, from a message that is small beside what it would stand for."""

import pytest

from communicator import limits
from communicator.unity import schema, side_channels
from communicator.unity.conversation import Conversation, Setup, parse_request
from tests.support import captures
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.recorder import Recorder
from tests.support.training import Training


def message(shape=(1,), agents=1, sensors=1, teams=1, name="A", branches=(2,), side_messages=0):
    observation = schema.Observation(
        shape=shape, compression=int(len(shape) == 3), floats={"values": [0] * (shape == (1,))}
    ).SerializeToString()
    payload = schema.Records(rows=[{"observations": [observation] * sensors}]).SerializeToString() * agents
    names = [f"{name}?team={team}" for team in range(teams)]
    return schema.Message(
        header={"status": schema.STATUS_OK},
        output={
            "introduction": {
                "behaviors": [{"name": n, "actions": {"branch_sizes": branches}} for n in names]
            },
            "step": {
                "records": [{"name": names[0], "payload": payload}],
                "side_channel": side_channels.frame(side_channels.ENGINE, b"") * side_messages,
            },
        },
    )


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"agents": 100_001}, "100,001 records .* limit is 100,000"),
        ({"shape": (3, 4097, 1)}, "4,097 pixels on a side"),
        ({"shape": (1025, 1, 1)}, "1,025 channels"),
        ({"shape": (2**30, 2**30)}, "values in sensor"),
        ({"shape": (3, 4096, 4096), "agents": 22}, "22 records .* limit is 21"),
        ({"sensors": 1025}, "1,025 sensors"),
        ({"teams": 1025}, "1,025 teams"),
        ({"name": "é" * 101}, "202 bytes in a Behavior Name"),
        ({"branches": (2**31 - 1,)}, "2,147,483,647 actions"),
        ({"side_messages": 100_001}, "100,001 side-channel messages"),
    ],
)
def test_a_message_past_a_limit_is_refused(changes, finding):
    conversation = Conversation(Setup(), Recorder())
    for request in captures.frames("masks")[0][:2]:
        conversation.reply_to(parse_request(request))
    with pytest.raises(limits.LimitExceeded, match=finding):
        conversation.reply_to(message(**changes))


def test_the_hundred_and_first_behavior_is_refused():
    director = Training(make_settings()).director
    for number in range(100):
        director.check(make_steps(make_spec(), [0], behavior=str(number)))
    with pytest.raises(limits.LimitExceeded, match="101 behaviors"):
        director.check(make_steps(make_spec(), [0]))
