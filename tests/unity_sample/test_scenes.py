import importlib
import math
import re

import numpy as np
import pytest

from communicator.game import Actions
from communicator.unity.images import PngDecoder
from tests.support.outside import ROOT
from trainer.config.loading import load_settings
from unity_sample import SCENES
from unity_sample.__main__ import TWINS

ONE = np.array([0])


def begun(name, seed=0):
    scene = TWINS[name](1, seed, None)
    scene.begin_episodes(ONE, {}.get)
    return scene


def choose(scene, action):
    return [part.item() for part in scene.act(Actions(np.zeros((1, 0)), np.array([[action]])))]


@pytest.mark.parametrize("name", SCENES)
def test_the_csharp_agent_has_the_twins_numbers(name):
    scripts = (ROOT / "unity_sample/project/Assets/Scripts").glob(f"{name.title()}*.cs")
    source = "".join(path.read_text() for path in scripts)
    constants = re.findall(r"const \w+ (\w+) = (-?[\d.]+)f?(?: / (\d+)f)?;", source)
    csharp = {name.lower(): float(value) / float(divisor or 1) for name, value, divisor in constants}
    module = vars(importlib.import_module(f"unity_sample.twins.{name}"))
    twin = {
        name.replace("_", "").lower(): value
        for name, value in module.items()
        if re.fullmatch("[A-Z][A-Z_]+", name)
    }
    assert len(twin) >= 2 and twin.items() <= csharp.items()
    assert csharp["maxdecisions"] == TWINS[name].max_decisions


@pytest.mark.parametrize("name", SCENES)
def test_each_scene_has_a_config(name):
    assert list(load_settings(ROOT / "configs" / f"{name}.yaml", []).behaviors) == [name.title()]


def test_the_grids_picture_and_masks_lead_to_its_rewards():
    outcomes = set()
    for seed in range(30):
        scene, done = begun("grid", seed), False
        while not done:
            pit, goal, walker = PngDecoder((3, 84, 84), []).decode(scene.observe()[0])[0, :, 10::16, 10::16]
            (row, column), (goal_row, goal_column) = np.argwhere(walker)[0], np.argwhere(goal)[0]
            assert scene.forbidden()[0].tolist() == [False, row == 0, row == 4, column == 0, column == 4]
            action = 1 + (goal_row > row) if goal_row != row else 3 + (goal_column > column)
            reward, done = choose(scene, action)
            reached = row + (action == 2) - (action == 1), column + (action == 4) - (action == 3)
            assert reward == pytest.approx(-0.01 + (goal[reached] > 0) - (pit[reached] > 0))
        outcomes.add(round(reward))
    assert outcomes == {-1, 1}


@pytest.mark.parametrize(("follows_sign", "prize"), [(True, 1), (False, -0.1)])
def test_the_corridors_sign_is_out_of_sight_where_it_counts(follows_sign, prize):
    scene = begun("corridor")
    says_right = scene.observe()[0][0, 1]
    assert [choose(scene, 1) for _ in range(10)] == [[-0.005, False]] * 10
    assert scene.observe()[0].tolist() == [[0, 0, 1, 1]]
    assert choose(scene, 2 + (says_right == follows_sign)) == [pytest.approx(prize - 0.005), True]


def test_walking_to_the_nearest_item_fetches_it():
    prizes = set()
    for seed in range(20):
        scene = begun("forage", seed)
        (items,), (wanted,) = scene.observe()
        nearest = min(items[items.any(1)], key=lambda item: math.hypot(*item[:2]))
        done = [False]
        while not done[0]:
            reward, done = scene.act(Actions(nearest[None, :2] / 10, np.zeros((1, 0))))
        assert reward[0] == pytest.approx(0.99 if nearest[2:] @ wanted else -0.51)
        prizes.add(reward[0])
    assert len(prizes) == 2


def test_one_decision_of_the_body_by_hand():
    scene = begun("body")
    reward, _ = scene.act(Actions(np.eye(1, 39) * 2, np.zeros((1, 0))))
    (seen,) = scene.observe()[0]
    assert len(seen) == 243
    assert seen[[0, 78, 117, 234, 237]] == pytest.approx([math.sin(0.12), 1.2, 1, 0.12 / 13, 1.2 / 13])
    assert reward[0] == pytest.approx(1 / (1 + 3 * np.mean(seen[195:234] ** 2)))


def test_the_csharp_maze_has_the_twins_plan():
    sources = [
        ROOT / "unity_sample" / path for path in ("twins/maze.py", "project/Assets/Scripts/MazeAgent.cs")
    ]
    twin, csharp = (re.findall(r'"([#.SE]{9})"', path.read_text()) for path in sources)
    assert len(twin) == 9 and twin == csharp


@pytest.mark.parametrize("team", [0, 1])
def test_either_team_scores_by_the_same_play_against_one_that_runs_away(team):
    scene, is_playing = TWINS["soccer"](4, 0, None), np.arange(4)[:, None] == 2 * team
    scene.begin_episodes(np.arange(4), {}.get)
    for _ in range(scene.max_decisions):
        to_ball = scene.observe()[0][:, 4:6]
        is_lined_up = np.abs(to_ball[:, 1]) < 0.06
        chasing = np.stack([is_lined_up, ~is_lined_up * (1 + (to_ball[:, 1] < 0))], 1)
        rewards, done = scene.act(Actions(None, np.where(is_playing, chasing, [0, 1])))
        if done.all():
            break
    assert rewards.tolist() == [1 - 2 * team] * 2 + [2 * team - 1] * 2
