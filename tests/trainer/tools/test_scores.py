import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer.events import Episode
from trainer.tools.scores import FirstEpisodes, score, t_quantile


def test_a_score_by_hand():
    figures = score([Episode(reward, 0, 2 * reward, reward == 6) for reward in (1, 2, 6)])
    margin = 4.303 * 7**0.5 / 3**0.5
    assert figures.pop("ci95_reward") == pytest.approx([3 - margin, 3 + margin])
    assert figures == {
        **{"episodes": 3, "mean_reward": 3, "std_reward": pytest.approx(7**0.5)},
        **{"min_reward": 1, "max_reward": 6, "mean_length": 6, "interrupted": 1},
    }
    assert score([Episode(1, 2, 1, False)]).items() >= {"ci95_reward": None, "mean_group_reward": 2}.items()


@pytest.mark.parametrize(("degrees", "from_a_table"), [(5, 2.571), (9, 2.262), (30, 2.042), (1000, 1.962)])
def test_students_t(degrees, from_a_table):
    assert t_quantile(degrees) == pytest.approx(from_a_table, abs=0.004)


@given(st.permutations(range(12)), st.integers(1, 12))
def test_the_first_to_begin_are_taken_in_whatever_order_they_end(endings, wanted):
    firsts, still_open = FirstEpisodes(wanted), set(range(13))
    for serial in endings:
        assert firsts.is_complete == (min(still_open) >= wanted)
        still_open.remove(serial)
        firsts.add([Episode(0, 0, 1, False, serial=serial)])
        firsts.settle(min(still_open))
    assert [episode.serial for episode in firsts.settled] == list(range(wanted))
