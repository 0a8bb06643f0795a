import uuid

import pytest

from communicator.errors import GameError
from communicator.unity import schema, side_channels
from communicator.unity.conversation import STOP_REPLY, Conversation, Setup, parse_request
from tests.support import captures
from tests.support.recorder import Recorder, decode_capture


def greeted(name="masks", setup=None):
    recorder = Recorder()
    conversation = Conversation(setup or Setup(), recorder)
    replies = [conversation.reply_to(parse_request(request)) for request in captures.frames(name)[0][:2]]
    return conversation, recorder, [schema.Message.FromString(reply).input for reply in replies]


def test_the_handshake_carries_the_setup_and_declines_analytics():
    _, _, (first, second) = greeted(setup=Setup(seed=7, num_areas=3, side_channel=b"settings"))
    assert (first.welcome.seed, first.welcome.num_areas, first.welcome.api_version) == (7, 3, "1.5.0")
    assert first.welcome.capabilities.hybrid_actions and not first.welcome.capabilities.training_analytics
    assert (second.step.command, second.step.side_channel) == (schema.COMMAND_RESET, b"settings")


@pytest.mark.parametrize("name", captures.NAMES)
def test_each_decision_gets_one_action_and_nothing_else_does(name):
    _, replies = decode_capture(name)
    for request, reply in list(zip(captures.frames(name)[0], replies, strict=True))[2:]:
        request, reply = parse_request(request), schema.Message.FromString(reply)
        if request.header.status == schema.STATUS_STOP:
            assert reply.header.status == schema.STATUS_STOP
            continue
        asked = {
            e.name: sum(not row.done for row in schema.Records.FromString(e.payload).rows)
            for e in request.output.step.records
        }
        answered = {e.name: len(schema.Records.FromString(e.payload).rows) for e in reply.input.step.actions}
        assert reply.input.HasField("step")
        assert answered == {behavior: count for behavior, count in asked.items() if count}


def test_a_behavior_that_is_only_listed_gets_the_smallest_step_reply():
    conversation, _, _ = greeted()
    request = schema.Message(
        header={"status": 200}, output={"step": {"records": [{"name": "Unseen?team=0"}]}}
    )
    assert conversation.reply_to(request).hex(" ") == "0a 03 08 c8 01 1a 02 0a 00"
    assert STOP_REPLY.hex(" ") == "0a 03 08 90 03"


def test_a_custom_side_channel_is_mentioned_once():
    conversation, recorder, _ = greeted()
    step = {"side_channel": side_channels.frame(uuid.UUID(int=5), b"x") * 2}
    conversation.reply_to(schema.Message(header={"status": 200}, output={"step": step}))
    assert sum("custom side channel" in notice for notice in recorder.notices) == 1


def test_another_protocol_major_is_refused():
    handshake = parse_request(captures.frames("masks")[0][0])
    handshake.output.introduction.api_version = "0.15.0"
    with pytest.raises(GameError, match=r"0\.15\.0.*2\.x to 4\.x"):
        Conversation(Setup(), Recorder()).reply_to(handshake)
