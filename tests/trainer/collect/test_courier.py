"""In real time, with a learner that answers only when the test lets it."""

from concurrent.futures import Future

from communicator.game import DECISION, DONE, DROPPED, Actions, Verdict
from communicator.timing import timing_stats
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.command import wait_until
from tests.support.training import Training
from trainer.collect.courier import RealTimeCourier
from trainer.collect.hindsight import Hindsight
from trainer.insight.punctuality import Punctuality
from trainer.run.learner import Learner

SPEC = make_spec()


class SlowTraining(Training):
    courier_class = RealTimeCourier

    def __init__(self, settings):
        super().__init__(settings)
        self.requests = []

    def update(self, behavior, trajectories, step):
        self.requests.append((trajectories, step, Future()))
        return self.requests[-1][2]

    def play(self, count):
        for _ in range(count):
            self.respond(make_steps(SPEC, [0]))

    def answer(self):
        self.requests[-1][2].set_result(self.learners["Test"].acting_graph())
        wait_until(self.director.brains["Test"]._courier._errand.done)

    def scalars(self):
        brain = self.director.brains["Test"]
        return brain.summary_due(brain.progress).scalars


def test_ppo_plays_on_and_drops_what_a_busy_learner_cannot_take():
    training = SlowTraining(make_settings(batch_size=10, buffer_size=20))
    training.play(21 + 40 + 25)
    training.answer()
    training.play(1)
    assert [(len(t.rows_with_outcome()), step) for t, step, _ in training.requests] == [(20, 21), (26, 87)]
    assert training.scalars() == {"Real Time/Unused Steps": 40, "Real Time/Policy Lag": 66}
    training.answer()


def test_sac_keeps_every_step_but_runs_up_no_debt_of_updates():
    settings = make_settings(trainer_type="sac", batch_size=8, hidden_units=8)
    training = SlowTraining(settings)
    training.play(33 + 199)
    training.answer()
    training.play(1)
    training.answer()
    learner = Learner("Test", SPEC, settings, 0, print, is_real_time=True)
    figures = [learner.update(trajectories, step, len) for trajectories, step, _ in training.requests]
    assert figures[1]["Real Time/Gradient Steps per Step"] == 64 / 200


def test_a_memory_runs_ahead_of_the_verdicts_and_ends_with_its_episode():
    class Counter:
        memory_size = 1

        def act(self, steps, memories):
            return Actions(memories, memories[:, :0]), None, memories + 1

    hindsight = Hindsight(Counter())
    assert [hindsight.act(make_steps(SPEC, [agent])).continuous.item() for agent in (1, 1, 1, 2)] == [
        0,
        1,
        2,
        0,
    ]
    settled = hindsight.settle([Verdict(DECISION), Verdict(DONE, 3), Verdict(DROPPED), Verdict(DECISION)])
    assert [(s.kinds.item(), s.rewards.item(), made.actions.continuous.item()) for s, made in settled] == [
        (DECISION, 0, 0),
        (DONE, 3, 1),
        (DECISION, 0, 0),
    ]


def test_punctuality_by_hand():
    punctuality = Punctuality()
    for seconds in (0.01, 0.03, 0.05):
        punctuality.add(timing_stats(seconds))
    assert punctuality.describe() == (
        "Real time: 1 of 3 answers were late. They took 30.0 ms on average, and 50.0 ms at most."
    )
