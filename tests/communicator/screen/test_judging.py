"""From pictures to rewards and endings, with no screen."""

from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from communicator.errors import GameError
from communicator.game import DECISION, DONE, DROPPED, INTERRUPTED
from communicator.screen.clock import Clock
from communicator.screen.episode import Episode
from communicator.screen.plan import Box, Detector, Plan
from communicator.screen.readers import Reader, fill, first_number, likeness
from communicator.screen.referee import Referee
from communicator.screen.window import Frame

ANYWHERE = [0, 0, 1, 1]


def rulings(readings, **detector):
    referee = Referee({"it": Detector(region=ANYWHERE, **detector)})
    return [(r.rewards["it"], r.is_done) for r in (referee.rule({"it": one}) for one in readings)]


def frame_of(pixels, measured_at=None):
    return Frame(pixels, Box(0, 0, *pixels.shape[1::-1]), measured_at)


def test_a_sign_pays_once_for_each_appearance():
    similarities = [0.9, 0.1, 0.85, 0.95, 0.7, 0.85, 0.6, 0.7, 0.8]
    assert [paid for paid, _ in rulings(similarities, image="a", reward=2)] == [0, 0, 2, 0, 0, 0, 0, 0, 2]


def test_a_gauge_pays_for_change_and_not_for_misreadings():
    values, settings = [10, 13, None, 12, 712, 12, 1], {"reward": 2, "max_change": 20, "ends_below": 2}
    assert rulings(values, number=True, **settings) == [
        (0, 0),
        (6, 0),
        (0, 0),
        (-2, 0),
        (0, 0),
        (0, 0),
        (-22, 1),
    ]
    assert rulings([5, 3, 4, 9], number=True, reward_on_fall=-3, ends_above=8) == [
        (0, 0),
        (-6, 0),
        (0, 0),
        (0, 1),
    ]


def test_a_bar_is_measured_along_its_longer_side():
    is_filled = np.zeros((3, 10))
    is_filled[:, :4], is_filled[1:, 2] = 1, 0  # a digit covers most of one column
    assert fill(is_filled) == fill(is_filled.T) == 0.4


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("100%", 100),
        ("Score 1,250", 1250),
        ("12.500.000", 12_500_000),
        ("3.75 m", 3.75),
        ("7/30", 7),
        ("-4", -4),
        ("0.125", 0.125),
        ("1 250", 1250),
        ("GO", None),
    ],
)
def test_numbers_as_games_write_them(words, number):
    assert first_number(words) == number


def test_a_word_is_found_among_others_despite_a_misread_letter():
    assert likeness("You died", "OH! Y0UD1ED.") == 1 and likeness("victory", "VICTQRY") == pytest.approx(
        6 / 7
    )
    assert likeness("eliminated by", "ELIMINATED Ninja") == likeness("victory", "") == 0


@pytest.mark.parametrize("is_flat", [False, True])
def test_the_transparent_part_of_a_template_may_show_anything(tmp_path, is_flat):
    random = np.random.default_rng(0)
    sign = random.integers(0, 256, (12, 12, 4), np.uint8)
    sign[..., :3], sign[..., 3] = 255 if is_flat else sign[..., :3], 255 * (random.random((12, 12)) < 0.4)
    Image.fromarray(sign).save(tmp_path / "sign.png")
    reader = Reader("sign", Detector(image=tmp_path / "sign.png", region=[0, 0, 30, 30]))
    scene = random.integers(0, 200, (30, 30, 3), np.uint8)
    assert max(reader.read(frame_of(one)) for one in (scene.copy(), np.full_like(scene, 9))) < 0.6
    np.copyto(scene[5:17, 9:21], sign[..., :3], where=sign[..., 3:] > 0)
    assert reader.read(frame_of(scene)) > 0.99


def test_regions_follow_the_size_of_the_picture():
    pixels = np.zeros((150, 300, 3), np.uint8)
    assert frame_of(pixels, (200, 100)).scaled((11, 20, 30, 80)) == (16, 30, 46, 120)
    with pytest.raises(GameError, match=r"300x150.*measured_at"):
        frame_of(pixels).scaled((290, 0, 11, 1))


def test_the_clock_neither_drifts_nor_catches_up_in_a_burst():
    clock, dues = Clock(10), []
    clock.due_at = 0
    for now in (0.03, 0.19, 0.33, 0.78, 0.81):
        clock.advance(now)
        dues.append(clock.due_at)
    assert dues == pytest.approx([0.1, 0.2, 0.3, 0.8, 0.9])


class Scripted:
    """A reader whose frames are their numbers."""

    def __init__(self, name, is_quick, reading_of):
        self.name, self.is_quick, self.read = name, is_quick, reading_of

    def begin_episode(self):
        pass


class SlowThread:
    def submit(self, work, *arguments):
        self.future, self._job = Future(), (work, *arguments)
        return self.future

    def finish(self):
        if hasattr(self, "future") and not self.future.done():
            self.future.set_result(self._job[0](*self._job[1:]))


@given(
    st.lists(st.booleans(), min_size=1, max_size=30),
    st.integers(1, 30),
    st.sampled_from(["ends", "recover"]),
    st.booleans(),
)
def test_however_late_readings_come_each_frame_gets_one_verdict_and_no_reward_is_lost(
    finishes, at, what, is_quick
):
    """The score is the frame's number. A sign shows from frame `at` on, and a pause comes after the last."""
    sign = {"text": "x", "region": ANYWHERE, what: [] if what == "recover" else True}
    detectors = {"score": {"number": True, "region": ANYWHERE, "reward": 1}, "sign": sign}
    plan = Plan(window="x", actions={"a": ["a"]}, detectors=detectors)
    readers = [Scripted("score", False, float), Scripted("sign", is_quick, lambda number: number >= at)]
    thread, shown, entries = SlowThread(), [], []
    episode = Episode(plan, readers, thread, 0)
    for number, finish in enumerate(finishes):
        episode.see(number, True, number)
        shown.append(number)
        if episode.end:
            break
        episode.start_reading()
        entries += episode.take_settled()
        if finish:
            thread.finish()
    episode.interrupt("pause")
    while episode.start_reading():
        thread.finish()
    entries += episode.take_settled()

    assert [entry.stack for entry in entries] == shown
    *steps, last = (entry for entry in entries if entry.kind != DROPPED)
    assert all(step.kind == DECISION for step in steps) and last.stack == len(steps)
    assert sum(entry.verdict.reward for entry in [*steps, last]) == last.stack
    is_done = what == "ends" and at < len(finishes)
    assert last.kind == (DONE if is_done else INTERRUPTED) and (last.stack >= at) == is_done
    assert not is_quick or last.stack == min(at - (what == "recover"), len(finishes) - 1)


@pytest.mark.parametrize("quick", [set(), {"menu"}, {"death"}, {"menu", "death"}])
@pytest.mark.parametrize(
    ("death", "reading", "last"),
    [
        ({"text": "x", "ends": True, "reward": -1}, float, (1, (DONE, -1))),
        ({"bar": "red", "ends_below": 0.5, "reward": 1}, lambda n: 1 - n, (0, (INTERRUPTED, 0))),
    ],
)
def test_beside_a_menu_a_sign_ends_the_episode_and_a_covered_bar_does_not(quick, death, reading, last):
    detectors = {
        "menu": {"text": "x", "region": ANYWHERE, "recover": []},
        "death": death | {"region": ANYWHERE},
    }
    readers = [Scripted("menu", "menu" in quick, float), Scripted("death", "death" in quick, reading)]
    thread = SlowThread()
    episode = Episode(Plan(window="x", actions={"a": ["a"]}, detectors=detectors), readers, thread, 0)
    for number in (0, 1):
        episode.see(number, True, number)
        while episode.start_reading():
            thread.finish()
    kept = [entry for entry in episode.take_settled() if entry.kind != DROPPED]
    assert (kept[-1].stack, kept[-1].verdict) == last
