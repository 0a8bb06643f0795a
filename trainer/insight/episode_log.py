"""episodes.csv: one row for each completed episode."""

from collections.abc import Sequence
from pathlib import Path

from trainer.events import Episode, Progress

_HEADER = b"step,seconds,reward,group_reward,length,ended_by\n"


class EpisodeLog:
    def __init__(self, folder: Path, start_step: int) -> None:
        self._path = folder / "episodes.csv"
        self._start_step = start_step
        self._is_prepared = False
        self._rows: list[str] = []

    def add(self, progress: Progress, episodes: Sequence[Episode]) -> None:
        for reward, group_reward, length, interrupted, *_ in episodes:
            ended_by = "interrupted" if interrupted else "done"
            # Nine digits hold any float32, which is what games send.
            self._rows.append(
                f"{progress.step},{progress.seconds:.3f},{reward:.9g},{group_reward:.9g},{length},{ended_by}\n"
            )

    def flush(self) -> None:
        """Rows that cannot be written, as while Excel holds the file, are kept for the next try."""
        if not self._is_prepared:
            self._drop_rows_after_checkpoint()
            self._is_prepared = True
        if self._rows:
            with self._path.open("ab") as file:
                file.write("".join(self._rows).encode())
            self._rows.clear()

    def _drop_rows_after_checkpoint(self) -> None:
        """A run that was killed logged steps that its checkpoint does not have, and will take them again."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as file:
            file.seek(0)
            length = 0
            for line in file:
                step = line.partition(b",")[0]
                if not line.endswith(b"\n") or (step.isdigit() and int(step) > self._start_step):
                    break
                length += len(line)
            file.truncate(length)
        if not length:
            self._path.write_bytes(_HEADER)
