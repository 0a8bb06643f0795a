import itertools

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE
from tests.support.builders import make_settings, make_spec, make_steps
from trainer.algorithms.recall import Recall
from trainer.collect.episodes import EpisodeTracker
from trainer.experience.rollout import Choices, Rollout
from trainer.experience.spans import sequences_of
from trainer.networks.actor import Actor
from trainer.networks.encoder import Encoder
from trainer.networks.memory import arrange

SPEC = make_spec()
NETWORK = make_settings(hidden_units=4, memory={"memory_size": 4}).network_settings
RECORD = st.tuples(st.integers(0, 2), st.sampled_from([DECISION] * 5 + [DONE]))
EXCHANGES = st.lists(
    st.tuples(st.lists(RECORD, min_size=1, unique_by=lambda r: r[0]), st.booleans()), max_size=25
)


@given(EXCHANGES, st.integers(1, 5))
@torch.no_grad()
def test_actor_and_critic_each_remember_every_agents_own_episode(exchanges, length):
    """Against stepping each agent alone, across updates and sequences."""
    torch.manual_seed(0)
    actor = Actor(SPEC, NETWORK)
    encoders = [actor.encoder, Encoder(1, NETWORK)]
    tracker, rollout = EpisodeTracker(itertools.count()), Rollout(length)
    recalls = [Recall(encoder, length) for encoder in encoders]
    states, expected = {}, []
    for records, takes in exchanges:
        labels = np.arange(len(records)) + len(expected)
        seen = np.sin(labels, dtype=np.float32)[:, None]
        for (agent, kind), values in zip(records, torch.from_numpy(seen).split(1), strict=True):
            before = states.pop(agent, [torch.zeros(1, 4)] * 2)
            outputs, after = zip(
                *(
                    e.memory.step(e.before_memory(actor.senses([values])), s)
                    for e, s in zip(encoders, before, strict=True)
                ),
                strict=True,
            )
            expected.append(torch.cat(outputs))
            if kind == DECISION:
                states[agent] = after
        steps = make_steps(SPEC, *zip(*records, strict=True), rewards=labels, observations=[seen])
        rollout.append(tracker.track(steps).serials, steps, Choices(seen, seen[:, :0], seen))
        if not takes:
            continue

        taken = rollout.take(tracker.open_episodes())
        scaled = [torch.from_numpy(taken.observations[0])]
        lengths = sequences_of(taken.episodes, length).lengths
        for index, recalled in enumerate(recall.run(taken, actor.senses(scaled)) for recall in recalls):
            wanted = torch.stack([expected[int(label)][index] for label in taken.rewards])
            torch.testing.assert_close(recalled.hidden, wanted)
            # As a minibatch computes them, from each sequence's stored state.
            trained = encoders[index](actor.senses(scaled), *arrange(lengths[None], recalled.states))
            torch.testing.assert_close(trained, wanted)
