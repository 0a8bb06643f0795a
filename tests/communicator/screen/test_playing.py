"""A real window, real captures and real keys, with a simple trainer in the real one's place."""

import contextlib
import itertools
import threading
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw

from communicator.errors import GameError
from communicator.game import DECISION, DONE, INTERRUPTED, Actions
from communicator.restarts import RestartLimits
from communicator.screen.game import ScreenGame
from communicator.timing import LATENCY
from tests.support.command import wait_until
from tests.support.desk import BASE, opened_desk
from tests.support.recorder import Recorder
from trainer.collect.hindsight import Hindsight
from trainer.config.screen_file import read_plan

# The agent sees only the game's clock, so each frame's red level says which it is.
CLOCK = BASE.replace("size: 32x24", "size: 4x4\ngrayscale: false\nregion: [0, 0, 8, 8]")
HEALTH = "{bar: [200, 0, 0], region: [40, 0, 100, 10], reward: 10, ends_below: 0.05}"
WORDS = "region: [45, 38, 140, 28], color: white, tolerance: 120"


class Trainer(Recorder):
    memory_size = 0

    def __init__(self, choices):
        super().__init__()
        self.settled, self.may_answer, self._choices = [], threading.Event(), itertools.cycle(choices)
        self.may_answer.set()

    def forget_agents(self):
        self._hindsight = Hindsight(self)

    def act(self, steps, memories):
        continuous, discrete = Actions.idle(steps)
        return Actions(continuous + 1, discrete + next(self._choices)), None, None

    def respond(self, exchange):
        self.may_answer.wait()
        self.steps += exchange
        return [self._hindsight.act(steps) for steps in exchange]

    def settle(self, verdicts):
        self.settled += [steps for steps, _ in self._hindsight.settle(verdicts)]

    def play_on(self, count=8):
        """Until the open episode has so many more steps."""
        before = len(self.settled)
        wait_until(
            lambda: (
                self.game.is_running()
                and len(self.settled) >= before + count
                and all(s.decision_count for s in self.settled[-count:])
            ),
            30,
        )

    def episode_that(self, act):
        """The one that ends after `act`."""
        self.play_on()
        agent = self.settled[-1].agent_ids
        act()
        wait_until(lambda: any(s.agent_ids == agent and not s.decision_count for s in self.settled), 30)
        return [steps for steps in self.settled if steps.agent_ids == agent]


@contextlib.contextmanager
def playing(folder, text, choices=(1,)):
    (folder / "game.yaml").write_text(text)
    trainer, game = Trainer(choices), ScreenGame(read_plan(folder / "game.yaml"), folder, 60, RestartLimits())
    game.start(trainer)
    trainer.game = game
    try:
        yield trainer
        assert game.is_running()
    finally:
        trainer.may_answer.set()
        game.ask_to_quit()
        game.close()
        print((folder / "Player-0.log").read_text(), trainer.notices, game._link.failure)


def frames(steps):
    """The clock's level in each frame of the stack, or None where there is no frame."""
    stack = steps.observations[0][0].reshape(-1, 3, 16)
    return [int(frame[0, 0]) if frame.any() else None for frame in stack]


def test_an_episodes_last_observation_is_its_last_four_real_frames(desk, tmp_path):
    text = f"{CLOCK}detectors: {{health: {HEALTH}}}\nsave_pictures: {{at_endings: true}}\nstep_reward: 0.5"
    with playing(tmp_path, text, choices=(1, 2, 0)) as trainer:
        episode = trainer.episode_that(lambda: desk.do("game.health = 0"))
        desk.do("game.health = 1")
        following = trainer.episode_that(lambda: desk.do("game.health = 0"))
    newest = [frames(steps)[-1] for steps in episode]
    assert frames(episode[-1]) == newest[-4:] and None not in newest and len(set(newest[-4:])) > 1
    assert frames(following[0])[:3] == [None] * 3
    assert [(s.kinds.item(), s.rewards.item()) for s in episode[-2:]] == [(DECISION, 0.5), (DONE, -9.5)]
    assert following[0].rewards.item() == 0  # the bar filled up between the episodes

    last_actions = [steps.observations[1].argmax() for steps in episode]
    assert last_actions[0] == 0 and set(np.diff(last_actions[1:]) % 3) == {1}
    saved = np.array(Image.open(sorted((tmp_path / "pictures").glob("*_done_reward_-9.5.png"))[0]))
    assert saved[0, ::4, 0].tolist() == newest[-4:]


def test_whatever_gets_in_the_way_interrupts_at_the_last_good_frame_and_lets_go(desk, tmp_path):
    def hold_stop_key():
        desk.desktop.set_button("f8", True)
        time.sleep(0.9)  # by when it repeats
        desk.desktop.set_button("f8", False)

    obstacles = {
        "F8 has paused": (hold_stop_key, lambda: desk.tap("f8")),
        "'Test Game notes' is": (
            lambda: desk.do("game.other.title('Test Game notes'); game.other.focus_force()"),
            lambda: desk.do("game.root.focus_force()"),
        ),
        "all black": (lambda: desk.do("game.is_black = True"), lambda: desk.do("game.is_black = False")),
        "off the screen": (
            lambda: desk.do("game.root.geometry('+700+500')"),
            lambda: desk.do("game.root.geometry('+30+20')"),
        ),
    }
    with playing(tmp_path, CLOCK.replace("[a, d]", "[a+mouse_left]")) as trainer:
        for words, (cause, cure) in obstacles.items():
            episode = trainer.episode_that(cause)
            count = len(trainer.steps)
            time.sleep(0.6)
            assert len(trainer.steps) == count and not desk.is_anything_held()
            assert episode[-1] is trainer.settled[-1] and episode[-1].kinds.item() == INTERRUPTED
            assert frames(episode[-1]) == frames(trainer.steps[-1]) and None not in frames(episode[-1])
            assert any(words in notice for notice in trainer.notices)
            cure()

        trainer.play_on()
        assert desk.is_anything_held()
        trainer.may_answer.clear()  # as when it is suspended
        wait_until(lambda: not desk.is_anything_held(), 10)
        trainer.may_answer.set()
        wait_until(lambda: any("held up" in notice for notice in trainer.notices), 10)

        assert max(stat.value for stat in trainer.stats if stat.name == LATENCY) > 500

        trainer.play_on()
        trainer.game._process.kill()
        wait_until(lambda: trainer.game.is_running() and not desk.is_anything_held(), 10)
        trainer.play_on()
    assert not desk.is_anything_held()


def test_a_frozen_picture_is_not_learned_from_and_the_time_limit_interrupts(desk, tmp_path):
    with playing(tmp_path, f"{CLOCK}stale_seconds: 0.4\ntime_limit: 1\nreset: [press: r]") as trainer:
        timed_out = trainer.episode_that(lambda: None)
        frozen = trainer.episode_that(lambda: desk.do("game.is_frozen = True"))
        wait_until(lambda: desk.presses().count("r") >= 3, 10)
    assert (len(timed_out), timed_out[-1].kinds.item()) == (31, INTERRUPTED)
    assert frozen[-1].kinds.item() == INTERRUPTED and frames(frozen[-1])[-1] != frames(frozen[-1])[-2]
    assert not any(steps.decision_count for steps in trainer.settled[trainer.settled.index(frozen[-1]) :])


def test_a_slow_function_credits_the_frame_that_it_read_and_holds_nothing_up(desk, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import time\n"
        "def judge(frame):\n"
        "    assert frame.shape == (180, 240, 3)\n"
        "    time.sleep(0.3)\n"
        "    return 1000 + int(frame[0, 0, 0]), frame[5, 50, 0] < 100\n"
    )
    monkeypatch.chdir(tmp_path)
    with playing(tmp_path, f"{CLOCK}detectors: {{mine: {{function: 'mine:judge'}}}}") as trainer:
        trainer.play_on(25)
        episode = trainer.episode_that(lambda: desk.do("game.health = 0"))
    paid = [steps for steps in episode if steps.rewards.item()]
    assert [steps.rewards.item() - 1000 for steps in paid] == [frames(steps)[-1] for steps in paid]
    assert 3 <= len(paid) < len(episode) / 2 and paid[-1] is episode[-1] and episode[-1].kinds.item() == DONE
    played = [steps for steps in trainer.steps if steps.agent_ids == episode[0].agent_ids]
    assert len(played) > len(episode)  # the rest was dropped


@pytest.mark.parametrize("scale", [1, 1.5])
def test_signs_numbers_resets_and_menus_at_any_scaling(monkeypatch, tmp_path, scale):
    star = Image.new("RGB", (240, 180), (20, 30, 40))
    ImageDraw.Draw(star).regular_polygon((200, 20, 12), 3, fill="yellow", outline="red")
    star.crop((186, 6, 214, 30)).save(tmp_path / "star.png")
    text = f"""{BASE}
detectors:
  star: {{image: star.png, region: [170, 0, 60, 40], reward: 100}}
  health: {HEALTH}
  score: {{number: true, region: [0, 152, 160, 28], reward: 1000}}
  over: {{text: game over, {WORDS}, ends: true, reward: -50}}
  options: {{text: Options, {WORDS}, recover: [click: [200, 100], wait_until_gone: options]}}
reset: [press: enter, wait_until_gone: over]
"""
    with opened_desk(monkeypatch, scale) as desk, playing(tmp_path, text) as trainer:

        def play():
            for code in ("game.has_star = True; game.health = 0.5", "game.has_star = False"):
                desk.do(code)
                trainer.play_on(3)
                time.sleep(0.3)
            desk.do("game.has_star = True; game.score = 27; game.banner = 'GAME OVER'")

        episode = trainer.episode_that(play)
        assert sum(steps.rewards.item() for steps in episode) == pytest.approx(27_000 + 200 - 5 - 50, abs=0.2)
        assert episode[-1].kinds.item() == DONE
        episode = trainer.episode_that(lambda: desk.do("game.banner = 'OPTIONS'"))
        trainer.play_on()
    assert episode[-1].kinds.item() == INTERRUPTED and not any(steps.rewards.item() for steps in episode)
    assert (
        desk.presses().count("Return") == 1
        and f"{int(200 * scale) + (scale > 1)},{int(100 * scale) + (scale > 1)}" in desk.presses()
    )


def test_the_mouse_moves_by_its_amount_and_never_clicks_another_window(desk, tmp_path):
    text = BASE.replace("[a, d]", "[mouse_left]") + "continuous: {mouse_x: 17}"
    desk.desktop.place_pointer(600, 100)
    with playing(tmp_path, text, choices=(1, 0)) as trainer:
        trainer.play_on(45)
    places = [
        int(what.split(",")[0]) for where, kind, what in desk.heard if (where, kind) == ("game", "Motion")
    ]
    assert 17 in np.diff(places) and max(places) < 240
    assert len(desk.presses()) > 15 and not desk.presses("other")


def test_at_a_slow_rate_keys_are_let_go_long_before_the_next_frame(desk, tmp_path):
    with playing(tmp_path, BASE.replace("rate: 30", "rate: 0.1")) as trainer:
        wait_until(desk.is_anything_held)
        with pytest.raises(GameError, match="Another trainer"), playing(tmp_path, BASE):
            pass
        trainer.game._link.is_stopping = True  # which closes the pipe, as a kill does
        wait_until(lambda: not desk.is_anything_held(), 3)
        trainer.game.is_running = lambda: True
