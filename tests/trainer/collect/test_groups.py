import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_spec, make_steps
from trainer.collect.episodes import EpisodeTracker
from trainer.experience.rollout import NOBODY, Choices, Rollout

SPEC = make_spec()
AGENTS = st.lists(st.integers(0, 5), unique=True)
EXCHANGE = st.tuples(AGENTS, st.sampled_from([DONE, DONE, INTERRUPTED]), AGENTS, st.booleans())


def group_of(agent):
    return [1, 1, 1, 2, 2, 0][agent]


@given(st.lists(EXCHANGE, max_size=14), st.integers(1, 3))
def test_every_record_reaches_the_learner_with_its_teammates_latest(exchanges, length):
    """Against following each agent alone. A record is labelled by its reward and its observation."""
    tracker, rollout = EpisodeTracker(itertools.count()), Rollout(length)
    labels, latest, owed, expected, found = itertools.count(1), {}, {}, {}, {}
    for ending, kind, deciding, takes in [
        ([], DONE, [0], False),
        *exchanges,
        (list(range(6)), DONE, [], True),
    ]:
        records, left_early = [], []
        for agents, run_kind in ((ending, kind), (deciding, DECISION)):
            before = dict(latest)
            latest |= {agent: next(labels) for agent in agents}
            mates = {a: [b for b in latest if b != a and group_of(a) == group_of(b) != 0] for a in agents}
            for agent in (agent for agent in agents if agent in before):
                for mate in mates[agent]:
                    owed[mate] = owed.get(mate, 0) + latest[agent]
            for place, agent in enumerate(agents):
                playing = [mate for mate in mates[agent] if mate in before and run_kind == DONE]
                survivors = [mate for mate in playing if mate not in agents]
                heirs = survivors or [mate for mate in agents[place + 1 :] if mate in playing][-1:]
                seen = sorted(latest[mate] for mate in mates[agent])
                expected[latest[agent]] = seen, owed.pop(agent, 0), [before[heir] for heir in heirs]
                records.append((agent, run_kind, latest[agent]))
                left_early += [bool(survivors)] * (run_kind != DECISION and agent in before)
            for agent in agents if run_kind != DECISION else ():
                del latest[agent]
        if not records:
            continue
        agents, kinds, rewards = zip(*records, strict=True)
        column = np.array(rewards, np.float32)[:, None]
        steps = make_steps(SPEC, agents, kinds, rewards, [column], group_ids=list(map(group_of, agents)))
        tracked = tracker.track(steps)
        assert [episode.left_early for episode in tracked.completed] == left_early
        rollout.append(tracked.serials, steps, Choices(column, column[:, :0], column), tracked.company)
        if takes:
            taken = rollout.take(tracker.open_episodes())
            company, names = taken.company, taken.observations[0][:, 0].astype(int)
            for row in np.flatnonzero(taken.episodes >= 0):
                seen, reward, heirs = expected[names[row]]
                assert (
                    sorted(names[mate] for mate in company.rows_of(company.mates[row]) if mate != NOBODY)
                    == seen
                )
                assert company.mates_rewards[row] == reward and (company.heirs[row] != NOBODY) == bool(heirs)
                assert (heir := company.rows_of(company.heirs[row])) == NOBODY or names[heir] in heirs
                found[names[row]] = True
    assert found.keys() == expected.keys()
