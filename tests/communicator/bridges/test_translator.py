import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from communicator.bridges.frames import Frames
from communicator.bridges.interface import Interface
from communicator.bridges.translator import Translator
from communicator.errors import GameError
from communicator.game import Actions

SHAPES = st.sampled_from([(), (1,), (3,), (2, 2)])
BOUNDS = st.sampled_from([(-1, 1), (0.1, 0.3), (5, 5), (-np.inf, np.inf), (3, np.inf), (-np.inf, -7)])
LEAVES = st.one_of(
    st.builds(lambda bounds, shape: spaces.Box(*np.float32(bounds), shape), BOUNDS, SHAPES),
    st.builds(spaces.Box, st.just(-2), st.just(9), SHAPES, st.just(np.int32)),
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.just(spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, -1], [7, 0]])),
    st.builds(spaces.MultiBinary, st.sampled_from([1, 3, (2, 2)])),
)
SPACES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=6,
)
NO_ACTION = spaces.Discrete(1)


def translator(observations, actions=NO_ACTION, **frames):
    """Through JSON, as from a model."""
    text = Interface.of_spaces(observations, actions, Frames(**frames)).model_dump_json()
    return Translator(Interface.model_validate_json(text))


@given(SPACES)
def test_observations_are_flattened_as_gymnasium_does(space):
    space.seed(0)
    sample, own = space.sample(), translator(space)
    seen = own.observe(0, sample)
    assert [values.shape for values in seen] == [sensor.shape for sensor in own.spec.observation_specs]
    np.testing.assert_allclose(np.concatenate(seen), spaces.flatten(space, sample), rtol=1e-6)


@given(SPACES)
def test_every_action_is_in_the_games_space(space):
    own = translator(NO_ACTION, space)
    size, branches = own.spec.action_spec
    continuous = np.float32([[-1], [0.3], [1]]).repeat(size, 1)
    discrete = np.outer([0, 0.5, 1], np.subtract(branches, 1)).astype(int)
    assert all(space.contains(action) for action in own.for_game(Actions(continuous, discrete)))


def test_the_policys_range_spans_the_bounds():
    space = spaces.Box(np.float32([10, -np.inf, 3, -np.inf]), np.float32([30, np.inf, np.inf, 0]))
    actions = Actions(np.float32([[-1], [0.5]]).repeat(4, 1), np.zeros((2, 0)))
    assert np.array(translator(NO_ACTION, space).for_game(actions)).tolist() == [
        [10, -1, 3, -2],
        [25, 0.5, 4.5, -0.5],
    ]


@pytest.mark.parametrize(
    ("shape", "dtype", "sensor"),
    [
        ((24, 32, 3), np.uint8, (3, 24, 32)),
        ((4, 24, 32), np.uint8, (4, 24, 32)),
        ((24, 32), np.uint8, (1, 24, 32)),
        ((2, 24, 32, 3), np.uint8, (6, 24, 32)),
        ((24, 32, 1), np.float32, (1, 24, 32)),
        ((24, 32), np.float32, (768,)),
        ((7, 7, 3), np.uint8, (147,)),
    ],
)
def test_which_boxes_are_images(shape, dtype, sensor):
    own = translator(spaces.Box(0, 255, shape, dtype))
    assert own.spec.observation_specs[0].shape == own.observe(0, np.zeros(shape, dtype))[0].shape == sensor


@pytest.mark.parametrize(("dtype", "expected"), [(np.uint8, [76, 0]), (np.float32, [1 / 3, 0])])
def test_a_picture_is_grayed_and_shrunk(dtype, expected):
    picture = np.zeros((20, 40, 3), dtype)
    picture[:, :20, 0] = 255
    (seen,) = translator(spaces.Box(0, 255, picture.shape, dtype), size=(2, 1), grayscale=True).observe(
        0, picture
    )
    np.testing.assert_allclose(seen, [[expected]])


def test_a_game_without_images_stacks_its_vectors():
    own = translator(spaces.Box(0, 9, (1,)), stack=3)
    assert [own.observe("a", [value])[0].tolist() for value in (1, 2)] == [[0, 0, 1], [0, 1, 2]]


def test_masks_may_come_whole_or_by_branch():
    own = translator(NO_ACTION, spaces.MultiDiscrete([2, 3]))
    for mask in ([1, 0, 0, 1, 1], (np.int8([1, 0]), np.int8([0, 1, 1]))):
        assert own.allowed(0, mask).tolist() == [True, False, False, True, True]
    with pytest.raises(GameError, match="has 2 values, and the actions have 5"):
        own.allowed(0, [1, 1])


def test_what_does_not_fit_is_named():
    with pytest.raises(GameError, match=r"Text space at 'a\.chat'"):
        translator(spaces.Dict({"a": spaces.Dict({"chat": spaces.Text(5)})}))
    with pytest.raises(GameError, match="'speed' does not fit"):
        translator(spaces.Dict({"speed": spaces.Box(0, 1, (2,))})).observe(0, {"speed": [1, 2, 3]})
    with pytest.raises(GameError, match="out of range"):
        translator(spaces.Discrete(3)).observe(0, -1)


def test_a_dict_of_masks_goes_by_its_keys():
    parts = {"move": spaces.Discrete(2), "aim": spaces.Box(0, 1), "attack": spaces.Discrete(2)}
    mask = {"move": [1, 0], "aim": None, "attack": [0, 1]}
    assert translator(NO_ACTION, spaces.Dict(parts)).allowed(0, mask).tolist() == [False, True, True, False]
