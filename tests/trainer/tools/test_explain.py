import pytest

from tests.support.outside import ROOT
from trainer.errors import TrainerError
from trainer.metrics import METRICS
from trainer.tools.explain import find_metrics


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("ep_rewmean", "Environment/Cumulative Reward"),
        ("rollout/ep_rew_mean", "Environment/Cumulative Reward"),
        ("mean reward", "Environment/Cumulative Reward"),
        ("approxkl", "Policy/Approximate KL"),
        ("train/clip_fraction", "Policy/Clip Fraction"),
        ("explained_variance", "Policy/Explained Variance"),
        ("serial_timesteps", "Counters/Game Exchanges"),
        ("total_timesteps", "Counters/Agent Steps"),
        ("FPS", "Speed/Steps per Second"),
        ("Policy/Curiosity Value Estimate", "Policy/<Signal> Value Estimate"),
        ("Q1 Loss", "Losses/Q<Number> Loss"),
        ("Environment/Lesson Number/wind", "Environment/Lesson Number/<Parameter>"),
    ],
)
def test_a_metric_is_found_by_any_of_its_names(name, tag):
    assert [metric.tag for metric in find_metrics(name)] == [tag]


def test_each_tag_finds_itself_and_a_misspelling_gets_a_guess():
    assert all(metric in find_metrics(metric.tag) for metric in METRICS)
    with pytest.raises(TrainerError, match="Did you mean 'Policy/Entropy'"):
        find_metrics("entorpy")


def test_the_manual_page_is_the_table(command):
    assert command.tool("explain", "--markdown").out == (ROOT / "docs" / "metrics.md").read_text()
    assert "Healthy: " in command.tool("explain", "value", "loss").out
