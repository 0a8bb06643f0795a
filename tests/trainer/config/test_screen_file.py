import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import Actions
from communicator.screen.controls import Controls
from communicator.screen.inputs import BUTTONS, Inputs
from communicator.screen.plan import Plan
from tests.support.builders import make_spec
from tests.support.outside import ROOT
from trainer.config.automatic import Scene, choose
from trainer.config.loading import load_settings
from trainer.config.screen_file import read_plan
from trainer.errors import TrainerError

START = "window: Game\nactions: {move: [w, s]}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate: 10", "game.yaml: 'window' is missing"),
        ("window: Game", "no actions"),
        ("window: '*'\nactions: {a: [w]}", "any window"),
        ("behaviors: {}", "its own file"),
        (START + "rat: 10", "line 3.*Did you mean 'rate'"),
        (START + "region: [1, 2, 3]", r"4 numbers: \[left, top, width, height\]"),
        (START + "stop_key: W", "w is the stop key"),
        (START + "continuous: {left_stick_x: 5}", "from -1 to 1"),
        (START + "reset: [wait_for: lobby]", "no image or text detector"),
        (START + "reset: [enter]", "press: enter"),
        (START + "reset: [{press: a, wait: 1}]", "exactly one of"),
        (START + "detectors: {a: {bar: red}}", "'region' is missing"),
        (START + "detectors:\n  a:\n    bar: #c00000", "in quotes"),
        (START + "detectors: {a: {bar: red, region: [0, 0, 1, 1], ends: true}}", "does not go with 'bar'"),
        (START + "detectors: {a: {text: x, regoin: 1}}", "Did you mean 'region'"),
        ("window: Game\nactions: {a: [shfit]}", "line 2.*Did you mean 'shift'"),
        ("window: Game\nactions: {a: [mouse_x]}", "needs an amount"),
        ("window: Game\nactions: {a: [alt], b: [tab]}", r"alt\+tab"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "game.yaml").write_text(text)
    with pytest.raises(TrainerError, match=message):
        read_plan(tmp_path / "game.yaml")


@given(st.lists(st.sampled_from(BUTTONS), min_size=1), st.sampled_from(["+", " + ", " "]), st.integers(1, 99))
def test_inputs_are_read_however_they_are_spaced(buttons, separator, amount):
    text = separator.join([*buttons, f"mouse_y = +{amount}"]).upper()
    assert Inputs.parse(text) == (frozenset(buttons), (("mouse_y", amount),))


@given(st.integers(0, 3), st.integers(0, 2), st.sampled_from([-1, 0, 0.25]))
def test_actions_survive_the_way_to_the_hands_and_back(move, look, tilt):
    branches = {"move": ["none", "w", "w+shift", "s"], "look": ["mouse_x=-20", "mouse_x=5"]}
    controls = Controls(Plan(window="x", actions=branches, continuous={"mouse_y": 8}))
    actions = Actions(np.array([[tilt]], np.float32), np.array([[move, look]]))
    inputs = controls.inputs(actions)
    assert inputs.buttons == [set(), {"w"}, {"w", "shift"}, {"s"}][move]
    assert (dict(inputs.axes).get("mouse_x", 0), dict(inputs.axes)["mouse_y"]) == (
        [0, -20, 5][look],
        8 * tilt,
    )
    for again in (controls.nearest(inputs), controls.from_observation(controls.as_observation(actions))):
        assert (again.continuous.tolist(), again.discrete.tolist()) == ([[tilt]], [[move, look]])


def test_the_preset_file_is_what_a_screen_game_gets_with_no_config():
    scene = Scene(make_spec([(4, 48, 64), 5], 0, (3, 2)), 1, is_on_screen=True)
    assert choose(scene, {})[0] == load_settings(ROOT / "configs" / "pixels.yaml").default_settings
    assert choose(scene, {"trainer_type": "ppo"})[0].network_settings.vis_encode_type == "standardized"


def test_the_example_and_the_manuals_file_are_valid(tmp_path):
    assert read_plan(ROOT / "examples" / "doom" / "screen.yaml").detectors["kill"].image.is_file()
    blocks = (ROOT / "docs" / "screen.md").read_text().split("```yaml\n")[1:]
    (tmp_path / "game.yaml").write_text(blocks[1].partition("```")[0])
    assert read_plan(tmp_path / "game.yaml").all_inputs.buttons >= {"w", "enter", "mouse_left"}
