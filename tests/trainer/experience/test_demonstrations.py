import pytest

from tests.support.builders import make_spec
from tests.support.demos import random_play, write_demo
from trainer.errors import TrainerError
from trainer.experience.demonstrations import load_demonstrations

SPEC = make_spec([3, 2], 1, (3,))


def test_a_folders_demos_are_joined_and_no_step_crosses_an_episode(tmp_path):
    for seed in (1, 2):
        write_demo(tmp_path / f"{seed}.demo", SPEC, random_play(SPEC, 3, seed))
    shown = load_demonstrations(str(tmp_path), "A", SPEC, "hwc")
    assert shown.rows_with_outcome().tolist() == [0, 1, 4, 5, 8, 9, 12, 13]


def test_a_demo_that_does_not_fit_is_compared_sensor_by_sensor(tmp_path):
    path = write_demo(tmp_path / "a.demo", SPEC, random_play(SPEC, 30))
    with pytest.raises(TrainerError) as refusal:
        load_demonstrations(str(path), "A", make_spec([3, 4, (3, 8, 8)], 1, (2,)), "hwc")
    assert str(refusal.value).splitlines()[1:-1] == [
        "  sensor 0: sensor0 [3] in the demo, sensor0 [3] in the game",
        "  sensor 1: sensor1 [2] in the demo, sensor1 [4] in the game  <-- differs",
        "  sensor 2: none in the demo, sensor2 [3, 8, 8] in the game  <-- differs",
        "  continuous actions: 1 in the demo, 1 in the game",
        "  discrete branches: [3] or larger in the demo, [2] in the game  <-- differs",
    ]


def test_episodes_of_one_decision_show_no_action(tmp_path):
    path = write_demo(tmp_path / "a.demo", SPEC, random_play(SPEC, 1))
    with pytest.raises(TrainerError, match="shows no action"):
        load_demonstrations(str(path), "A", SPEC, "hwc")
