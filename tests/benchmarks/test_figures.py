import pytest
import yaml

from benchmarks.learning import steps_to_reach, steps_to_survive
from benchmarks.no_config import steps_needed
from benchmarks.rows import EXAMPLES, NO_CONFIG_ROWS
from benchmarks.running import Episode
from benchmarks.speed import steps_per_second
from tests.support.outside import CORPUS, needs_corpus
from trainer.config.behavior import BehaviorSettings

EPISODES = [Episode(100, 1, 0), Episode(200, 2, 100), Episode(300, 4, 60), Episode(400, 7, 100)]


def test_steps_to_reach_a_trailing_mean():
    assert [steps_to_reach(EPISODES, reward, window=2) for reward in (50, 80, 81)] == [200, 300, None]


def test_steps_to_survive_counts_drops_in_a_window():
    episodes = [
        *(Episode(steps, 0, 5) for steps in (100, 600, 1100)),
        Episode(1200, 0, 100),
        Episode(20000, 0, 100),
    ]
    assert [steps_to_survive(episodes, steps) for steps in (4000, 6000, 12000)] == [12000, 12500, 13000]


def test_speed_adds_up_games_from_their_first_episode_to_their_last():
    assert steps_per_second([EPISODES, EPISODES[:2]]) == 300 / 6 + 100


@needs_corpus
@pytest.mark.parametrize("example", EXAMPLES)
def test_the_rows_have_the_settings_of_unitys_examples(example):
    config = yaml.safe_load((CORPUS / "official" / f"{example}.yaml").read_text())
    (official,) = (
        [config["default_settings"]] if "default_settings" in config else config["behaviors"].values()
    )
    assert BehaviorSettings(**EXAMPLES[example]).model_dump() == BehaviorSettings(**official).model_dump()


def test_a_run_that_never_gets_there_counts_as_its_budget():
    row = NO_CONFIG_ROWS["no-config-soccer"]
    assert [steps_needed({"goal": steps}, row, 2) for steps in (None, 70_000, 200_000)] == [
        250_000,
        140_000,
        250_000,
    ]
