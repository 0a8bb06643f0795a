"""`trainer report`: one page that needs no other file, about one run or several."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trainer import metrics
from trainer.config.differences import settings_table
from trainer.config.loading import saved_settings
from trainer.insight.tensorboard_log import read_scalars
from trainer.storage.files import read_json, write_atomically
from trainer.storage.folder import RunFolder
from trainer.text import printable
from trainer.tools.charts import COLORS, Line, chart

_HEADLINES = (metrics.REWARD, metrics.GROUP_REWARD, metrics.SUCCESS_RATE, metrics.ELO, metrics.EPISODE_LENGTH)
_STYLE = """
:root { color-scheme: light dark; --faint: #8884; --quiet: #777; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.6em; border-bottom: 1px solid var(--faint); }
table { border-collapse: collapse; } .wide { overflow-x: auto; }
th, td { text-align: left; padding: .25em 1.4em .25em 0; border-bottom: 1px solid var(--faint); }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); }
figure { margin: 0 1.5em 1.5em 0; } figure p { color: var(--quiet); font-size: 13px; margin: 0; }
svg text { font-size: 12px; fill: var(--quiet); } .rule { stroke: var(--faint); }
polyline { fill: none; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; }
summary { cursor: pointer; margin: 1em 0; } li { margin: .4em 0; }
"""


class _Run(NamedTuple):
    name: str
    color: str
    folder: RunFolder
    lines: dict[str, dict[str, Line]]  # by behavior and tag

    @property
    def key(self) -> str:
        return f'<span style="color:{self.color}">■</span> {_text(self.name)}'


def write_report(folders: Sequence[tuple[str, RunFolder]], path: Path) -> None:
    runs = [_read(name, color, folder) for (name, folder), color in zip(folders, cycle(COLORS))]
    title = _text(", ".join(run.name for run in runs))
    behaviors = sorted({behavior for run in runs for behavior in run.lines})
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
        _overview(runs),
        *_diagnoses(runs),
        *(part for behavior in behaviors for part in _charts(behavior, runs)),
        *_settings(runs, behaviors),
    ]
    write_atomically(path, "\n".join(parts).encode())


def _read(name: str, color: str, folder: RunFolder) -> _Run:
    lines: defaultdict[str, dict[str, Line]] = defaultdict(dict)
    for behavior in folder.behaviors():
        for tag, points in read_scalars(folder.of_behavior(behavior)).items():
            lines[behavior][tag] = Line(name, color, *np.array(sorted(points.items())).T)
    return _Run(name, color, folder, dict(lines))


def _overview(runs: Sequence[_Run]) -> str:
    rows = [["Run", "Behavior", "Steps", "Episodes", "Time", "Last mean reward"]]
    for run in runs:
        for behavior, lines in run.lines.items():
            last = {tag: line.values[-1] for tag, line in lines.items()}
            episodes, seconds, reward = (
                last.get(m.tag) for m in (metrics.EPISODES, metrics.SECONDS, metrics.REWARD)
            )
            figures = [
                f"{max(line.steps[-1] for line in lines.values()):,.0f}",
                "" if episodes is None else f"{episodes:,.0f}",
                "" if seconds is None else str(datetime.timedelta(seconds=round(seconds))),
                "no episode completed" if reward is None else f"{reward:.4g}",
            ]
            rows.append([run.key, _text(behavior), *figures])
        if not run.lines:
            rows.append([run.key, "no summary yet"])
    return _table(rows)


def _diagnoses(runs: Sequence[_Run]) -> Iterator[str]:
    yield "<h2>Diagnoses</h2>"
    found = [
        f"<li>{run.key}: {_text(text)}</li>"
        for run in runs
        for text in read_json(run.folder.diagnoses).values()
    ]
    yield f"<ul>{''.join(found)}</ul>" if found else "<p>None was recorded.</p>"


def _charts(behavior: str, runs: Sequence[_Run]) -> Iterator[str]:
    present = [run.lines[behavior] for run in runs if behavior in run.lines]
    tags = {tag for lines in present for tag in lines} - {"Is Training", metrics.STEPS.tag}
    headlines = [metric.tag for metric in _HEADLINES if metric.tag in tags]

    def figures(shown: Sequence[str]) -> Iterator[str]:
        yield '<div class="charts">'
        for tag in shown:
            metric = metrics.metric_of(tag)
            words = " ".join(metrics.explanation(metric)) if metric else "The game's own statistic."
            drawing = chart(printable(tag), [lines[tag] for lines in present if tag in lines])
            yield f"<figure><figcaption><b>{_text(tag)}</b></figcaption>"
            yield f"{drawing}<p>{_text(words)}</p></figure>"
        yield "</div>"

    keys = " &nbsp; ".join(run.key for run in runs if behavior in run.lines)
    yield f"<h2>{_text(behavior)}</h2><p>By agent steps. &nbsp; {keys}</p>"
    yield from figures(headlines)
    yield "<details><summary>The other charts</summary>"
    yield from figures(sorted(tags - set(headlines)))
    yield "</details>"


def _settings(runs: Sequence[_Run], behaviors: Sequence[str]) -> Iterator[str]:
    saved = (saved_settings(run.folder.configuration) for run in runs)
    tables = [settings_table(settings, behaviors) if settings else {} for settings in saved]
    header = ["Setting", *(run.key for run in runs)]
    paths = dict.fromkeys(path for table in tables for path in table)
    rows = [[_text(path), *(_text(table.get(path, "")) for table in tables)] for path in paths]
    yield "<h2>Settings</h2>"
    if len(runs) > 1:
        differing = [row for row in rows if len(set(row[1:])) > 1]
        yield _table([header, *differing]) if differing else "<p>They are the same.</p>"
    yield f"<details><summary>All settings</summary>{_table([header, *rows])}</details>"


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = (
        "".join(f"<td>{cell}</td>" if number else f"<th>{cell}</th>" for cell in row)
        for number, row in enumerate(rows)
    )
    return f'<div class="wide"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table></div>'


def _text(value: object) -> str:
    return escape(printable(str(value)))
