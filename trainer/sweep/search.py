"""Chooses each trial's values, and which trials to give up, with Optuna.

Its study lives in memory, and is rebuilt from the ledger, so no stored file depends on Optuna's version.
"""

import json
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from trainer.config.sweep import Range, Span
from trainer.sweep.ledger import Trial

_RANDOM_TRIALS = 6  # before the sampler trusts its model
_TRIALS_BEFORE_PRUNING, _FIRST_STAGE_JUDGED = 4, 2
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Search:
    """Not for several threads at once."""

    def __init__(self, ranges: Mapping[str, Range], goal: str, seed: int, earlier: Sequence[Trial]) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = {key: _distribution(one) for key, one in ranges.items()}
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            # The liar keeps trials that run side by side from trying the same values.
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS, seed=(seed + len(earlier)) % 2**32, constant_liar=True
            )
        pruner = optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING, _FIRST_STAGE_JUDGED)
        self._study = optuna.create_study(
            sampler=sampler, pruner=pruner, direction="maximize" if goal == "max" else "minimize"
        )
        self._open: dict[int, optuna.Trial] = {}
        for trial in earlier:
            if trial.state in ("complete", "pruned"):
                self.reopen(trial)
                self.close(trial)

    def draw(self, number: int) -> Trial:
        if not number:
            self.reopen(trial := Trial(number=0, values={}))
            return trial
        self._open[number] = drawn = self._study.ask(self._space)
        return Trial(number=number, values={key: self._value(key, one) for key, one in drawn.params.items()})

    def reopen(self, trial: Trial) -> None:
        self._study.enqueue_trial({key: self._parameter(key, one) for key, one in trial.values.items()})
        self._open[trial.number] = self._study.ask({key: self._space[key] for key in trial.values})
        for stage, value in trial.stages.items():
            self._open[trial.number].report(value, stage)

    def is_hopeless(self, trial: Trial, stage: int) -> bool:
        """If its best stage so far is worse than this stage of half the complete trials."""
        self._open[trial.number].report(trial.stages[stage], stage)
        return self._open[trial.number].should_prune() and trial.number > 0

    def close(self, trial: Trial) -> None:
        score = trial.score if trial.state == "complete" else None
        self._study.tell(self._open.pop(trial.number), score, _STATES[trial.state])

    def _value(self, key: str, parameter: Any) -> Any:
        """Rounded, so that the table and the best config show just what was tried."""
        match self._space[key]:
            case CategoricalDistribution():
                return json.loads(parameter)
            case FloatDistribution(low=low, high=high, log=log):
                digits = 2 - math.floor(math.log10(parameter if log else high - low))
                return min(max(round(parameter, digits), low), high)
        return parameter

    def _parameter(self, key: str, value: Any) -> Any:
        return json.dumps(value) if isinstance(self._space[key], CategoricalDistribution) else value


def _distribution(span: Range) -> BaseDistribution:
    if not isinstance(span, Span):
        return CategoricalDistribution(span)
    if span.is_whole:
        return IntDistribution(int(span.low), int(span.high), span.is_logarithmic)
    return FloatDistribution(span.low, span.high, span.is_logarithmic)
