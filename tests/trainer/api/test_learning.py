"""trainer.learn, load, evaluate and callbacks."""

import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import trainer
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.outside import ROOT
from tests.support.python_games import Recall, Relay, Signs
from tests.support.training import save
from trainer.collect.policy import Policy as ActingPolicy
from trainer.run.learner import Learner
from trainer.storage.folder import RunFolder
from trainer.unity.environment import UnityEnvironment
from trainer.unity.spaces import Spaces

SMALL = {"batch_size": 128, "buffer_size": 512, "learning_rate": 5e-3, "hidden_units": 32, "seed": 1}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Diary(trainer.Callback):
    def on_start(self):
        self.rewards, self.updates, self.summaries, self.paths = [], [], [], []
        self.set_parameter("prize", 2)

    def on_episode(self, behavior, episode):
        self.rewards.append(episode.reward)

    def on_update(self, behavior, figures):
        self.updates.append(self.steps[behavior])
        self.log("Own/Twice", 2 * self.steps[behavior])

    def on_summary(self, behavior, figures):
        self.summaries.append(figures)

    def on_checkpoint(self, behavior, path):
        self.paths.append(path)


def charted(run, behavior, tag):
    (path,) = (run.path / behavior).glob("events.*")
    events = LegacyEventFileLoader(str(path)).Load()
    return [(e.step, value.simple_value) for e in events for value in e.summary.value if value.tag == tag]


def test_a_game_with_nested_spaces_is_learned_followed_loaded_and_scored():
    diary, evaluator = Diary(), trainer.Evaluator(every=4000, episodes=40, deterministic=True)
    memory = {"sequence_length": 2, "memory_size": 32}
    run = trainer.learn(
        Recall,
        callbacks=[diary, evaluator],
        num_areas=16,
        max_steps=12000,
        summary_freq=4000,
        memory=memory,
        **SMALL,
    )
    assert len(diary.rewards) == len((run.path / "Recall/episodes.csv").read_text().splitlines()) - 1
    assert np.mean(diary.rewards[-200:]) > 1.7 and max(diary.rewards[:16]) == 2
    assert len(diary.summaries) == 3 and diary.summaries[-1]["Environment/Success Rate"] > 0.9
    assert [path.name for path in diary.paths] == ["Recall-12000.pt"]
    assert charted(run, "Recall", "Own/Twice") == [(step, 2 * step) for step in diary.updates] != []
    assert charted(run, "Recall", "Evaluation/Score")[-1] == (12000, 1) and len(evaluator.history) > 1

    policy, env = trainer.load(run), Recall()
    for seed in range(6):
        policy.reset()
        seen, info = env.reset(seed=seed)
        for _ in range(2):
            seen, reward, _, _, info = env.step(
                policy.act(seen, mask=info["action_mask"], deterministic=True)
            )
        assert reward == 1
    assert policy.act(seen, mask=[0, 1, 0])["lever"] == 0
    assert trainer.evaluate(run, env, episodes=7, deterministic=True)["Recall"]["mean_reward"] == 1
    with pytest.raises(trainer.TrainerError, match="passed in from Python"):
        trainer.evaluate(run)


def test_a_base_env_that_exists_is_learned_from_typed_settings():
    settings = trainer.BehaviorSettings(
        hyperparameters=trainer.PPOHyperparameters(num_epoch=5), max_steps=4000
    )
    run = trainer.learn(env := Signs(), settings, quiet=True, **SMALL)
    assert "num_epoch: 5" in (run.path / "configuration.yaml").read_text()
    env.reset()
    decisions, endings = env.get_steps("Signs?team=0")
    actions = trainer.load(run.models["Signs"]).act_on(decisions, endings, deterministic=True)
    assert (actions.discrete == decisions.obs[0]).all()


def test_a_callback_that_raises_costs_no_save_and_one_that_stops_ends_the_run():
    class Clumsy(trainer.Callback):
        def on_update(self, behavior, figures):
            raise KeyError("mine")

    class Content(trainer.Callback):
        def on_episode(self, behavior, episode):
            self.stop()

    config = {
        "default_settings": {"max_steps": 1e9, "hyperparameters": {"buffer_size": 64, "batch_size": 32}}
    }
    with pytest.raises(KeyError, match="mine"):
        trainer.learn(Relay(), config, callbacks=Clumsy())
    run = trainer.learn(
        Relay(), resume=True, callbacks=[Content(), last := trainer.Evaluator(Relay(), episodes=2)]
    )
    assert last.history[-1][1]["judge"]["mean_reward"] == 3
    assert sorted(run.models) == ["judge", "runner"]
    with pytest.raises(trainer.TrainerError, match="Give one of them as 'behavior'"):
        trainer.load(run)


def test_a_unity_policy_takes_its_sensors_as_a_list_or_as_our_wrappers_give_them(tmp_path):
    spec, random = make_spec([3, (3, 20, 20), (4, 2)], 2, (3, 2)), np.random.default_rng(0)
    seen = [random.random((1, *sensor.shape), np.float32) for sensor in spec.observation_specs]
    settings = make_settings(hidden_units=16)
    save(learner := Learner("Test", spec, settings, 0, print), RunFolder(tmp_path))
    acting = ActingPolicy(spec, learner.acting_graph(), random, deterministic=True)
    expected = acting.act(make_steps(spec, [0], observations=seen), np.zeros(0))[0]
    policy, own = trainer.load(tmp_path), [values[0] for values in seen]
    for observation in (own, Spaces(spec, False).observed(own)):
        action = policy.act(observation, deterministic=True)
        np.testing.assert_allclose(action["continuous"], expected.continuous[0], atol=1e-5)
        assert action["discrete"].tolist() == expected.discrete[0].tolist()


def test_a_unity_model_plays_through_the_low_level_api():
    policy = trainer.load(ROOT / "tests/stored_runs/format-3-ppo/Corridor.onnx", seed=0)
    with UnityEnvironment("sample:corridor") as env:
        env.reset()
        decisions, endings = env.get_steps("Corridor?team=0")
        together = [policy.act_on(decisions, endings, deterministic=True).discrete[3, 0] for _ in range(3)]
    assert together == [policy.act(decisions.obs[0][3], agent="x", deterministic=True) for _ in range(3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learning_rat": 1}, "Did you mean 'learning_rate'"),
        ({"config": {"behaviors": {"A": {"max_steps": -1}}}}, "max_steps"),
        ({"callbacks": [print]}, "is no callback"),
        ({"num_areas": 2}, "cannot be copied"),
        ({"callbacks": trainer.Evaluator()}, "Give it its own"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(trainer.TrainerError, match=message):
        trainer.learn(gymnasium.make("CartPole-v1"), **arguments)


@pytest.mark.parametrize("page", ["python.md", "extending.md", "low-level.md"])
def test_the_manuals_examples_run_as_a_script_with_no_main_guard(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    script = re.sub(r"\b\d+_000\b", "2_000", "\n".join(["print('begun')", *blocks]))
    (tmp_path / "script.py").write_text(script, encoding="utf-8")
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("begun")) == (0, 1) and blocks, result.stderr


def test_an_environment_that_exits_ends_the_run():
    env = Recall()
    env.reset = lambda seed: sys.exit()
    assert trainer.learn(env).models == {}
