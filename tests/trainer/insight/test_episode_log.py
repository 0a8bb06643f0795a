import pytest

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


def test_rows_wait_while_the_file_cannot_be_written(tmp_path):
    (tmp_path / "episodes.csv").mkdir()
    log = EpisodeLog(tmp_path, 0)
    log.add(Progress(1, 1), [Episode(1, 0, 1, False)])
    with pytest.raises(OSError):
        log.flush()
    (tmp_path / "episodes.csv").rmdir()
    log.flush()
    assert (tmp_path / "episodes.csv").read_text() == HEADER + "1,1.000,1,0,1,done\n"
