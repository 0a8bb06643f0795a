"""`trainer explain`: what a number means, by any of its names."""

import difflib
import re
import textwrap

from trainer.config.behavior import BehaviorSettings
from trainer.config.old_formats import MOVED
from trainer.errors import TrainerError
from trainer.metrics import METRICS, Metric, explanation, metric_of

_WIDTH = 100


def explain(name: str) -> str:
    """With no name, the list of them."""
    if not name:
        return "\n".join(metric.tag + (f"  ({metric.label})" if metric.label else "") for metric in METRICS)
    return "\n\n".join(
        "\n".join(
            [metric.tag, *(textwrap.indent(textwrap.fill(p, _WIDTH), "  ") for p in explanation(metric))]
        )
        for metric in find_metrics(name)
    )


def find_metrics(name: str) -> list[Metric]:
    """Case, spaces and underscores do not matter, nor does a prefix such as rollout/."""
    typed = {_plain(name), _plain(name.rpartition("/")[2])} - {""}
    found = [metric for metric in METRICS if typed & set(_names(metric))]
    sections = dict.fromkeys(metric.tag.partition("/")[0] for metric in METRICS)
    tags = (name, *(f"{section}/{name}" for section in sections))
    found = found or list(filter(None, map(metric_of, tags)))[:1]
    found = found or [m for m in METRICS if any(word in known for word in typed for known in _names(m))]
    if found:
        return found
    if name in MOVED or name in BehaviorSettings.model_fields:
        raise TrainerError(f"'{name}' is a setting, and no metric. docs/configuration.md describes it.")
    known = {plain: metric.tag for metric in METRICS for plain in _names(metric)}
    near = "".join(f" Did you mean '{known[n]}'?" for n in difflib.get_close_matches(_plain(name), known, 1))
    raise TrainerError(
        f"There is no metric '{name}'; it may be one of the game's own.{near} 'trainer explain' lists them."
    )


def manual_page() -> str:
    """docs/metrics.md"""
    lines = [
        "# Metrics",
        "",
        "`trainer explain NAME` prints any of these, by its tag, its name in the console, or another "
        "trainer's name for it. `trainer explain --markdown` writes this page.",
        "",
        "A point in TensorBoard covers the time since the previous summary; a tag with no data gets none. "
        "What the game sends through `StatsRecorder` is charted too, aggregated as it asks.",
        "",
        "| Tag | Unit | What it is | Healthy | What to change | Other names |",
        "| --- | --- | --- | --- | --- | --- |",
    ]
    for tag, *texts, label, aliases in METRICS:
        others = ", ".join(f"`{other}`" for other in filter(None, [label, *aliases.split()]))
        lines.append(f"| {' | '.join([f'`{tag}`', *texts, others])} |")
    return "\n".join(lines)


def _names(metric: Metric) -> list[str]:
    tag = re.sub("<.*>", "", metric.tag)
    names = [metric.tag, tag.strip("/").rpartition("/")[2], metric.label, *metric.aliases.split()]
    return list(filter(None, map(_plain, names)))


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())
