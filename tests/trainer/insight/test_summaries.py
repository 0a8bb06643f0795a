from communicator.game import Aggregation, Stat
from trainer.events import Episode, Progress
from trainer.insight.console import summary_line
from trainer.insight.summaries import REWARD, Tally
from trainer.text import printable


def test_a_summary_by_hand_and_the_empty_one_after_it():
    tally = Tally(Progress(100, 10), reward_strength=2)
    tally.add_episodes([Episode(1, 0, 10, False), Episode(5, 0, 20, True)])
    summary = tally.summarize(Progress(500, 12))
    assert summary.scalars == {REWARD: 3, "Environment/Episode Length": 15, "Policy/Extrinsic Reward": 6}
    assert summary_line("Ball", summary, 2500, is_training=True) == (
        "Ball. Step: 500. Time Elapsed: 12.000 s. Mean Reward: 3.000. Std of Reward: 2.000. Training. "
        "Episodes: 2. 200 steps/s, 0:00:10 left."
    )
    empty = tally.summarize(Progress(553, 112))
    assert empty.scalars == {}
    assert summary_line("Ball", empty, None, is_training=False).endswith(
        "No episode was completed since last summary. Not Training. 0.53 steps/s."
    )


def test_each_aggregation_of_the_games_statistics():
    tally = Tally(Progress(), 1)
    tally.add_stats(
        [Stat(how.name, value, how) for value in (1, 5, float("nan"), 3.75) for how in Aggregation]
    )
    tally.add_stats([Stat(REWARD, 9, Aggregation.SUM)])
    summary = tally.summarize(Progress(1, 1))
    assert summary.scalars == {
        "AVERAGE": 3.25,
        "MOST_RECENT": 3.75,
        "SUM": 9.75,
        "HISTOGRAM": 3.25,
        f"Game/{REWARD}": 9,
    }
    assert summary.histograms == {"HISTOGRAM": [1, 5, 3.75]}


def test_a_success_statistic_is_a_rate_however_it_is_aggregated():
    tally = Tally(Progress(), 1)
    tally.add_stats([Stat("Level 1/success", value, Aggregation.SUM) for value in (1, 1, 1, 0)])
    summary = tally.summarize(Progress(1, 1))
    assert summary.scalars == {"Level 1/success": 3, "Environment/Success Rate": 0.75}
    assert "Success: 75%" in summary_line("Ball", summary, None, is_training=True)


def test_terminal_commands_in_a_name_are_shown_not_obeyed():
    assert printable("Tür\x1b[2J") == "Tür\\x1b[2J"
