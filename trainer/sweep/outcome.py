"""What a sweep leaves: the ranked table, the comparison report and the best config."""

import json
import statistics
from collections.abc import Sequence

import yaml

from trainer.config.sweep import Sweep
from trainer.storage.files import write_atomically
from trainer.storage.folder import RunFolder
from trainer.sweep.ledger import Ledger, Trial
from trainer.tools.report import write_report

_TRIALS_COMPARED = 5  # beside the config as it is written
_ORDER = ["complete", "pruned", "running", "failed"]


def ranked(trials: Sequence[Trial], goal: str) -> list[Trial]:
    """Of two with one score, the first is the one that did better on the way."""
    sign = -1 if goal == "max" else 1

    def place(trial: Trial) -> tuple[float, ...]:
        score = trial.score if trial.state == "complete" else 0
        return _ORDER.index(trial.state), sign * score, sign * statistics.fmean(trial.stages.values() or [0])

    return sorted(trials, key=place)


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def result_of(trial: Trial) -> str:
    if trial.state != "complete":
        return "unfinished" if trial.state == "running" else trial.state
    spread = f" ({min(trial.scores):.4g} to {max(trial.scores):.4g})" if trial.scores[1:] else ""
    return f"{trial.score:.4g}{spread}"


def table(trials: Sequence[Trial], keys: Sequence[str]) -> str:
    rows = [["Rank", "Trial", "Score", *keys]]
    for rank, trial in enumerate(trials, start=1):
        values = [shown(trial.values[key]) if trial.values else "as written" for key in keys]
        rows.append([str(rank) * (trial.state == "complete"), str(trial.number), result_of(trial), *values])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def write_outcome(sweep: Sweep, ledger: Ledger) -> str:
    """Writes the files, and returns what to tell the user."""
    trials, first_seed = ranked(ledger.trials, sweep.settings.goal), sweep.settings.seeds[0]
    ranking = table(trials, list(sweep.ranges))
    write_atomically(ledger.ranking, f"{ranking}\n".encode())
    if not (complete := [trial for trial in trials if trial.state == "complete"]):
        return f"{ranking}\n\nNo trial is complete yet."
    best = complete[0]
    write_atomically(ledger.best_config, _config_of(sweep, best).encode())
    compared = [trial for rank, trial in enumerate(complete) if rank < _TRIALS_COMPARED or not trial.number]
    runs = [(f"trial {one.number}", RunFolder(ledger.folder_of(one, first_seed))) for one in compared]
    write_report(runs, ledger.report)
    verdict = f"Trial {best.number} is best." if best.number else "No trial beat the config as it is written."
    return (
        f"{ranking}\n\n{verdict} The best of many is partly luck, so expect a little less with other seeds.\n"
        f"Its config: {ledger.best_config}\nIts run: {ledger.folder_of(best, first_seed)}\n"
        f"The best trials compared: {ledger.report}"
    )


def _config_of(sweep: Sweep, trial: Trial) -> str:
    settings = sweep.settings_with(trial.values)
    learning = settings.model_dump(
        mode="json", include={"default_settings", "behaviors", "environment_parameters"}
    )
    game = settings.model_dump(
        mode="json",
        include={"env_settings", "engine_settings", "torch_settings"},
        exclude={"env_settings": {"seed", "ray"}},
        exclude_defaults=True,
    )
    sections = {name: section for name, section in (learning | game).items() if section}
    text = yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)
    return f"# Trial {trial.number} of a sweep, which scored {result_of(trial)}.\n{text}"
