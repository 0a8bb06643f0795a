import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.spread import Spread
from tests.support.tasks import play_guessing, play_recall, settings_for, sign_score
from trainer.config.resolving import resolve
from trainer.events import EpisodesCompleted

SPEC = make_spec(continuous=0, branches=(2,))


class Recording(Spread):
    """Keeps what would go to the learner."""

    def update(self, behavior, trajectories, step):
        self.events.append(trajectories)
        return super().update(behavior, trajectories, step)


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
def test_each_algorithm_learns_from_chunks(algorithm):
    assert play_guessing(Spread(settings_for(algorithm)), SPEC, sign_score, rounds=90) > 0.9


def test_memory_is_learned_across_chunks_and_outposts():
    memory = {"sequence_length": 4, "memory_size": 16}
    assert play_recall(Spread(settings_for("ppo", memory=memory, learning_rate=1e-2)), 2, 300) > 0.85


def test_pictures_arrive_whole_and_teammates_are_found():
    spec, training = make_spec([(3, 20, 20)], 0, (2,)), Recording(settings_for("poca", buffer_size=128))
    for turn in range(20):
        for game in (0, 1):
            seen = np.full((4, 3, 20, 20), 100 * game + turn, np.uint8)
            training.respond(make_steps(spec, range(4), observations=[seen], group_ids=[1, 1, 2, 2]), game)
    (sent,) = (event for event in training.events if hasattr(event, "company"))
    shades = np.array([planes[0][0] for planes in sent.observations[0]])
    rows = sent.rows_with_outcome()
    assert (shades[rows + 1] == shades[rows] + 1).all() and len(rows) >= 128
    assert (shades[sent.company.rows_of(sent.company.mates)[rows, 0]] == shades[rows]).all()


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([DECISION, DECISION, DONE])), max_size=40))
def test_every_step_and_episode_is_counted_once(shared_learner, script):
    training, lengths, ended = shared_learner(), {}, []
    for game, kind in script:
        training.respond(make_steps(SPEC, range(3), kind, rewards=game), game)
        if kind == DECISION:
            lengths[game] = lengths.get(game, 0) + 1
        elif length := lengths.pop(game, 0):
            ended += [(game * (length + 1), length)] * 3
    training.flush()
    assert sorted((episode.reward, episode.length) for episode in training.episodes()) == sorted(ended)
    assert len({episode.serial for episode in training.episodes()}) == len(ended)
    steps = sum(brain.step for brain in training.director.brains.values())
    assert steps == 3 * sum(kind == DECISION for _, kind in script)
    stamps = [event.progress.step for event in training.events if isinstance(event, EpisodesCompleted)]
    assert stamps == sorted(stamps) and 0 not in stamps


@pytest.fixture(scope="module")
def shared_learner():
    """Building networks for each example would take most of its time."""
    learners = {}

    def training():
        made = Spread(make_settings(buffer_size=400, batch_size=400, hidden_units=4))
        made.learners = learners
        return made

    return training


def test_an_outpost_is_never_more_than_two_chunks_ahead_and_the_lag_is_reported():
    training, played = Spread(settings_for("ppo", buffer_size=1280, batch_size=1280)), 0
    for _ in range(200):
        for game in (0, 1):
            training.respond(make_steps(SPEC, range(10)), game)
            played += 10
            assert played - training.director.brains["Test"].step <= 1280 / 8
    brain = training.director.brains["Test"]
    scalars = brain.summary_due(brain.progress).scalars
    assert scalars["Collectors/Longest Policy Lag"] == 1
    assert 0 < scalars["Collectors/Policy Lag"] <= 1 / 8


def test_a_lost_outpost_costs_only_its_open_episodes():
    training = Spread(make_settings())
    for game in (0, 1):
        training.respond(make_steps(SPEC, range(2)), game)
        training.respond(make_steps(SPEC, [0], DONE, 1), game)
    training.flush()
    training.liaisons[0].leave()
    del training.outposts[0]
    training.respond(make_steps(SPEC, [1], DONE, 5), 0)
    training.respond(make_steps(SPEC, [1], DONE, 2), 1)
    training.flush()
    assert [episode.reward for episode in training.episodes()] == [1, 1, 2]
    brain = training.director.brains["Test"]
    assert brain.summary_due(brain.progress).open_episodes.agents == 0


def test_teams_change_in_every_outpost_and_opponents_are_not_counted():
    self_play = {"team_change": 400, "swap_steps": 100}
    training = Spread(settings_for("ppo", self_play=self_play, buffer_size=640, batch_size=640))
    for _ in range(35):
        for game in (0, 1):
            for team in (0, 1):
                training.respond(make_steps(SPEC, range(10), team=team), game)
    training.flush()
    assert sorted(game for game, orders in training.orders if orders.reset) == [0, 1]
    assert training.league.learning_team == 1
    assert 660 <= training.director.brains["Test"].step <= 720


def test_episodes_of_the_last_lesson_do_not_count_for_the_next():
    def lesson(value):
        criteria = {"measure": "reward", "behavior": "Test", "threshold": 0.5, "min_lesson_length": 4}
        return {"name": str(value), "value": value, "completion_criteria": criteria}

    lessons = {"size": {"curriculum": [lesson(1), lesson(2), {"name": "last", "value": 3}]}}
    parameters = resolve({"environment_parameters": lessons}, ()).environment_parameters
    training = Spread(make_settings(), parameters=parameters)
    for game in (0, 1):
        training.respond(make_steps(SPEC, range(4)), game)
        training.respond(make_steps(SPEC, range(4), DONE, 1), game)
    training.flush()
    assert len(training.episodes()) == 8 and training.curriculum.lessons == {"size": 1}
