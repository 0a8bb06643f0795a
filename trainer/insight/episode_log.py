"""episodes.csv: one row for each completed episode."""

import re
from collections.abc import Sequence
from pathlib import Path

from trainer.events import Episode, Progress
from trainer.storage.files import append_whole, flush_to_disk

_HEADER = b"step,seconds,reward,group_reward,length,ended_by\n"
_STEP = re.compile(rb"\d{1,20}")
_MAX_UNWRITTEN_ROWS = 1_000_000


class EpisodeLog:
    """While another program holds the file, as Excel does, rows go to an episodes-after-<step>.csv.

    That stands for all rows after its step, and is merged in as soon as it can be, by this run or the next.
    """

    def __init__(self, folder: Path, start_step: int) -> None:
        self._path = folder / "episodes.csv"
        self._start_step = self._written_step = self._added_step = start_step
        self._is_prepared = False
        self._sequels: dict[int, Path] = {}  # by the step that each follows
        self._rows: list[str] = []

    def add(self, progress: Progress, episodes: Sequence[Episode]) -> None:
        self._added_step = progress.step
        for reward, group_reward, length, interrupted, *_ in episodes:
            ended_by = "interrupted" if interrupted else "done"
            # Nine digits hold any float32, which is what games send.
            self._rows.append(
                f"{progress.step},{progress.seconds:.3f},{reward:.9g},{group_reward:.9g},{length},{ended_by}\n"
            )
        if len(self._rows) > _MAX_UNWRITTEN_ROWS:  # the disk has been full for long
            del self._rows[: _MAX_UNWRITTEN_ROWS // 2]

    def flush(self, to_disk: bool = False) -> None:
        """Raises if episodes.csv is behind. Rows that no file would take are kept for the next try."""
        try:
            self._prepare()
            self._merge_sequels()
            self._write_rows(self._path)
        except OSError:
            if not self._is_prepared or not self._sequels:
                self._sequels[self._written_step] = sequel = self._sequel_path(self._written_step)
                _cut(sequel, self._written_step)
                self._is_prepared = True
            self._write_rows(self._sequels[max(self._sequels)])
            raise
        finally:
            for path in (self._path, *self._sequels.values()) if to_disk else ():
                flush_to_disk(path)

    def _prepare(self) -> None:
        """A run that was killed logged steps that its checkpoint does not have, and will take them again."""
        if self._is_prepared:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        for path in self._path.parent.glob("episodes-after-*.csv"):
            if match := re.fullmatch(r"episodes-after-(\d+)", path.stem):
                if int(match[1]) > self._start_step:
                    path.unlink()
                else:
                    self._sequels[int(match[1])] = path
        self._merge_sequels()
        _cut(self._path, self._start_step)
        self._is_prepared = True

    def _merge_sequels(self) -> None:
        for step, path in sorted(self._sequels.items()):
            if path.is_file():
                _cut(self._path, step)
                append_whole(self._path, path.read_bytes().removeprefix(_HEADER))
                flush_to_disk(self._path)
                path.unlink()
            del self._sequels[step]

    def _write_rows(self, path: Path) -> None:
        if self._rows:
            append_whole(path, (b"" if path.exists() else _HEADER) + "".join(self._rows).encode())
            self._rows.clear()
            self._written_step = self._added_step

    def _sequel_path(self, step: int) -> Path:
        return self._path.with_stem(f"episodes-after-{step}")


def _cut(path: Path, last_step: int) -> None:
    """Drops the rows after a step, and one that is half written."""
    with path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        length = content.rfind(b"\n") + 1
        while length:
            start = content.rfind(b"\n", 0, length - 1) + 1
            if not (step := _STEP.match(content, start)) or int(step[0]) <= last_step:
                break
            length = start
        file.truncate(length)
    if not length:
        append_whole(path, _HEADER)
