import contextlib

from hypothesis import given
from hypothesis import strategies as st

from tests.support.faults import held
from trainer.events import Episode, Progress
from trainer.insight.episode_log import EpisodeLog

HEADER = "step,seconds,reward,group_reward,length,ended_by\n"


def test_resuming_drops_what_came_after_the_checkpoint(tmp_path):
    (tmp_path / "episodes.csv").write_text(HEADER + "5,1,1,0,5,done\n11,2,1,0,6,done\n17,3")
    log = EpisodeLog(tmp_path, start_step=10)
    log.add(Progress(12, 2.5), [Episode(-0.25, 1, 2, True)])
    log.flush()
    assert (
        tmp_path / "episodes.csv"
    ).read_text() == HEADER + "5,1,1,0,5,done\n12,2.500,-0.25,1,2,interrupted\n"


@given(st.lists(st.sampled_from(["play", "play", "hold or let go", "save", "kill"]), max_size=25))
def test_one_history_comes_of_any_kills_and_any_holding_of_the_file(tmp_path_factory, happenings):
    folder = tmp_path_factory.mktemp("log")
    log, history, saved, is_held = EpisodeLog(folder, 0), [], 0, False
    with contextlib.ExitStack() as excel:
        for serial, happening in enumerate(happenings):
            if happening == "play":
                history.append(serial)
                log.add(Progress(len(history), 0), [Episode(serial, 0, 1, False)])
            elif happening == "save":
                saved = len(history)
            elif happening == "kill":
                log, history = EpisodeLog(folder, saved), history[:saved]
            elif is_held := not is_held:
                excel.enter_context(held(folder / "episodes.csv"))
            else:
                excel.close()
            with contextlib.suppress(OSError):
                log.flush()
    log.flush()
    rows = "".join(f"{step},0.000,{serial},0,1,done\n" for step, serial in enumerate(history, start=1))
    assert [path.read_text() for path in folder.iterdir()] == [HEADER + rows]
