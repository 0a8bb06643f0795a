import pytest

from communicator.errors import GameError
from communicator.game import DONE
from communicator.unity import schema
from communicator.unity.conversation import Conversation, Setup, parse_request
from tests.support import captures
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training
from trainer.events import SummaryDue

SPEC = make_spec()


@pytest.mark.parametrize(("name", "algorithm"), [("reset", "ppo"), ("teams", "ppo"), ("teams", "poca")])
def test_episodes_cut_off_by_a_reset_are_not_counted(name, algorithm):
    training = Training(make_settings(trainer_type=algorithm, batch_size=32, buffer_size=64))
    responder = training.collector.responder_for(0)
    conversation = Conversation(Setup(), responder)
    for request, recorded_reply in zip(*captures.frames(name), strict=True):
        conversation.reply_to(parse_request(request))
        if schema.Message.FromString(recorded_reply).input.step.command == schema.COMMAND_RESET:
            responder.forget_agents()
    ((behavior, expected),) = captures.counted_episodes(name).items()
    counted = [
        (e.reward, e.length, "interrupted" if e.interrupted else "done") for e in training.episodes(behavior)
    ]
    assert sorted(counted) == sorted(expected) and training.update_count(behavior) > 2
    reported = [e for e in captures.truth(name)["episodes"] if e["reported"] and e["decisions"]]
    assert sorted(e.group_reward for e in training.episodes(behavior)) == sorted(
        e["group_return"] for e in reported
    )
    rounds_ended = {(e["behavior"], e["message"]) for e in reported if e["end"] != "disabled"}
    died = sum((e["behavior"], e["message"]) not in rounds_ended for e in reported)
    assert sum(e.left_early for e in training.episodes(behavior)) == died


def test_equal_ids_in_two_games_are_two_agents():
    training = Training(make_settings())
    for game, reward in enumerate([1, 10]):
        training.respond(make_steps(SPEC, [0], rewards=reward), game)
    training.collector.forget_agents(0)
    for game in (0, 1):
        training.respond(make_steps(SPEC, [0], DONE, rewards=5), game)
    assert [episode.reward for episode in training.episodes()] == [15]


def test_summaries_checkpoints_and_the_end_fall_at_their_steps():
    training = Training(make_settings(summary_freq=10, checkpoint_interval=20, max_steps=31))
    for _ in range(20):
        assert len(training.respond(make_steps(SPEC, [0, 1, 2])).continuous) == 3
        training.collector.take_orders(0)
    assert [event.progress.step for event in training.events if isinstance(event, SummaryDue)] == [10, 20, 30]
    saves = [(save.standings["Test"].progress.step, save.numbered) for save in training.saves]
    assert saves == [(3, []), (21, ["Test"]), (33, ["Test"])]


def test_play_after_the_last_step_does_not_lengthen_the_open_episodes():
    training = Training(make_settings(max_steps=12))
    for _ in range(20):
        training.respond(make_steps(SPEC, [0, 1, 2], rewards=0.5))
    brain = training.director.brains["Test"]
    assert brain.summary_due(brain.progress, is_last=True).open_episodes == (3, 4, 4 * 0.5, True)


def test_one_name_with_two_shapes_is_refused():
    responder = Training(make_settings()).collector.responder_for(0)
    responder.check(make_steps(SPEC, [0]))
    with pytest.raises(GameError, match="own Behavior Name"):
        responder.check(make_steps(make_spec(sensors=(2,)), [0]))
