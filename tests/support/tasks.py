"""Small tasks, each of which takes one feature to solve. They return a score from about 0 to 1."""

import numpy as np

from communicator.game import DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training

AGENTS = range(32)
_SETTINGS = {
    "ppo": {"batch_size": 128, "buffer_size": 256},
    "poca": {"batch_size": 128, "buffer_size": 256},
    "sac": {"batch_size": 64, "buffer_size": 5000, "steps_per_update": 8, "init_entcoef": 0.05, "tau": 0.05},
}


def settings_for(algorithm, **changes):
    common = {"trainer_type": algorithm, "learning_rate": 3e-3, "hidden_units": 32, "max_steps": 10**6}
    return make_settings(**common | _SETTINGS[algorithm] | changes)


def training_with(algorithm, **changes):
    return Training(settings_for(algorithm, **changes))


def show_sign(signs, _random):
    return [signs[:, None]]


def play_guessing(
    training, spec, score, *, rounds=200, show=show_sign, allowed=None, reward_field="rewards", reward_scale=1
):
    """One-step episodes: see a sign, act, be scored. Returns the mean score near the end."""
    random, scores = np.random.default_rng(0), []
    for _ in range(rounds):
        signs = random.choice([-1.0, 1.0], len(AGENTS))
        mask = True if allowed is None else allowed(random)
        seen = show(signs, random)
        actions = training.respond(make_steps(spec, AGENTS, observations=seen, allowed=mask))
        scores.append(score(signs, actions, mask))
        training.respond(
            make_steps(spec, AGENTS, DONE, observations=seen, **{reward_field: reward_scale * scores[-1]})
        )
    return np.mean(scores[-10:])


def continuous_score(signs, actions, _):
    return 1 - np.abs(actions.continuous[:, 0] - 0.6 * signs)


def discrete_score(signs, actions, _):
    """For branches of 3 and 4."""
    return (actions.discrete == np.where(signs[:, None] > 0, [2, 0], [0, 3])).mean(axis=1)


def hybrid_score(*given):
    return (continuous_score(*given) + discrete_score(*given)) / 2


def sign_score(signs, actions, _):
    """For one branch of 2. Guessing gets a half."""
    return (actions.discrete[:, 0] == (signs > 0)) * 1.0


def play_recall(training, delay, rounds, spec=None, score=sign_score):
    """The sign shows only `delay` steps before it is needed. Agents are out of step, in two games."""
    spec, random = spec or make_spec((2,), 0, (2,)), np.random.default_rng(0)
    ages = np.arange(len(AGENTS)) % (delay + 1)
    signs, scores = random.choice([-1.0, 1.0], len(AGENTS)), []
    for _ in range(rounds):
        for game, agents in enumerate(np.split(np.array(AGENTS), 2)):
            ids, is_last = agents % 16, ages[agents] == delay
            seen = np.stack([signs[agents] * (ages[agents] == 0), is_last], 1)
            actions = training.respond(make_steps(spec, ids, observations=[seen]), game)
            scores.append(score(signs[agents], actions, None)[is_last])
            training.respond(make_steps(spec, ids[is_last], DONE, scores[-1]), game)
            signs[agents[is_last]] = random.choice([-1.0, 1.0], is_last.sum())
        ages = (ages + 1) % (delay + 1)
    return np.concatenate(scores[-60:]).mean()
