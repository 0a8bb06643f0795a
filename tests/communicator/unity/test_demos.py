import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.errors import GameError
from communicator.unity.demos import find_demos, read_demo
from tests.support.builders import make_spec
from tests.support.demos import random_play, write_demo
from tests.support.outside import CORPUS, needs_corpus

SPEC = make_spec([3, (2, 2, 3)], 2, (3, 4))


@given(st.integers(2, 20), st.booleans())
def test_each_observation_gets_the_action_that_was_chosen_for_it(tmp_path_factory, length, is_closed):
    episodes = random_play(SPEC, length)
    path = write_demo(tmp_path_factory.mktemp("demos") / "a.demo", SPEC, episodes, is_closed)
    steps, chosen, is_known = read_demo(path, "hwc")
    observations, continuous, discrete = zip(
        *(step for episode in episodes for step in episode[:-1]), strict=True
    )
    for sensor, values in enumerate(steps.observations):
        np.testing.assert_allclose(values[is_known], [seen[sensor] for seen in observations], atol=1e-6)
    np.testing.assert_allclose(chosen.continuous[is_known], continuous, atol=1e-6)
    np.testing.assert_array_equal(chosen.discrete[is_known], discrete)


@given(st.data())
def test_a_damaged_file_is_read_or_explained(tmp_path_factory, data):
    path = write_demo(
        tmp_path_factory.mktemp("demos") / "a.demo",
        make_spec([3], 2, (3,)),
        random_play(make_spec([3], 2, (3,)), 3),
    )
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([None, None, 0, 20, 100, 300]))])
    try:
        demo = read_demo(path)
    except GameError as error:
        assert str(path) in str(error)
    else:
        assert len(demo.is_known) == len(demo.chosen.discrete) == len(demo.steps.kinds)


def test_a_recording_that_was_cut_off_while_it_was_written_is_read_as_far_as_it_goes(tmp_path):
    path = write_demo(tmp_path / "a.demo", SPEC, random_play(SPEC, 5), is_closed=False)
    path.write_bytes(path.read_bytes()[:-10])
    assert len(read_demo(path).is_known) == 11


def test_a_folder_gives_its_demos_alone(tmp_path):
    with pytest.raises(GameError, match=r"no \.demo files"):
        find_demos(tmp_path)
    for name in ("b.demo", "a.DEMO", "a.demo.meta", "._b.demo"):
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n" * 5)
    assert [path.name for path in find_demos(tmp_path)] == ["a.DEMO", "b.demo"]
    with pytest.raises(GameError, match="git lfs pull"):
        read_demo(tmp_path / "b.demo")


@needs_corpus
@pytest.mark.parametrize(
    ("name", "records", "shapes", "action_widths"),
    [
        ("Expert3DBall", 549, [(8,)], [2, 0]),
        ("ExpertBasic", 73, [(20,)], [0, 1]),
        ("ExpertPyramid", 1751, [(56,), (56,), (56,), (4,)], [0, 1]),
        ("ExpertTennis", 1206, [(24,)], [2, 0]),
        ("testdcvis", 38, [(3, 84, 84), (0,)], [0, 4]),
        ("testhybridvis", 25, [(3, 84, 84), (1,)], [3, 1]),
    ],
)
def test_other_peoples_demos_are_read(name, records, shapes, action_widths):
    steps, chosen, is_known = read_demo(CORPUS / "demos" / f"{name}.demo")
    assert [values.shape for values in steps.observations] == [(records, *shape) for shape in shapes]
    assert [part.shape[1] for part in chosen] == action_widths and is_known.mean() > 0.65


@needs_corpus
def test_a_demo_that_is_too_old_says_so():
    with pytest.raises(GameError, match="too old"):
        read_demo(CORPUS / "demos" / "UniformNoRTDemo.demo")
