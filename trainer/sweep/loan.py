"""Lends a trial's run to a node that cannot see its folder, and takes it back whole or not at all."""

import contextlib
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trainer.spread.parcel import Parcel, Piece
from trainer.spread.station import Station
from trainer.storage.files import remove


class Returned(NamedTuple):
    """Follows the last piece."""


class Loan(NamedTuple):
    parcel: Parcel
    folder: Path

    @property
    def incoming(self) -> Path:
        return self.folder.with_suffix(".incoming")

    @property
    def outdated(self) -> Path:
        return self.folder.with_suffix(".outdated")

    def take_back(self, message: Piece | Returned) -> None:
        if isinstance(message, Piece):
            message.write(self.incoming)
        else:
            self.folder.rename(self.outdated)
            self.incoming.rename(self.folder)


@contextlib.contextmanager
def lent(folder: Path) -> Iterator[Loan]:
    loan = Loan(Parcel(str(folder), ()), folder)
    if loan.outdated.is_dir() and not folder.is_dir():  # a kill came between the two renames
        loan.outdated.rename(folder)
    _tidy(loan)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"ticket-{secrets.token_hex(8)}").touch()  # so that no node's own copy passes for the folder
    try:
        yield loan._replace(parcel=Parcel.of(folder, ["*"]))
    finally:
        if folder.is_dir():
            _tidy(loan)


@contextlib.contextmanager
def borrowed(run: Parcel, run_id: str, station: Station) -> Iterator[Path | None]:
    """Gives the results folder to use, if the sweep's own is out of sight."""
    if run.is_here:
        yield None
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as results:
        for piece in station.fetch(run):
            piece.write(Path(results, run_id))
        try:
            yield Path(results)
        finally:
            for piece in Parcel.of(Path(results, run_id), ["*"]).pieces():
                station.ask(piece)
            station.ask(Returned())


def _tidy(loan: Loan) -> None:
    remove(loan.folder.glob("ticket-*"))
    for leftover in (loan.incoming, loan.outdated):
        shutil.rmtree(leftover, ignore_errors=True)
