"""`trainer.evaluate`."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from trainer.api import arguments
from trainer.api.policy import Policy
from trainer.errors import TrainerError
from trainer.games.choosing import Extras
from trainer.insight.console import print_notice
from trainer.tools.evaluate import Evaluation, Lineup, lineup_of, settings_to_evaluate
from trainer.tools.runs import find_run_or_model
from trainer.unity.side_channel.side_channel import SideChannel


def evaluate(
    source: arguments.PathLike | Policy | Mapping[str, Policy],
    game: object = None,
    config: arguments.Config = None,
    *,
    episodes: int = 100,
    deterministic: bool = False,
    side_channels: Sequence[SideChannel] = (),
    quiet: bool = False,
    **settings: Any,
) -> dict[str, dict[str, Any]]:
    """Scores a run, a model, a policy, or one for each behavior, as `trainer eval --json` does.

    `game`, `config` and other keywords are as for `learn`. A run's game is by default its own.
    """
    if episodes < 1:
        raise TrainerError(f"Cannot score {episodes} episodes. Give 1 or more.")
    if "checkpoint" in settings:
        settings["checkpoint"] = str(settings["checkpoint"])
    stored, say = None, arguments.warn if quiet else print_notice
    if isinstance(source, (str, os.PathLike)):
        stored = find_run_or_model(os.fspath(source), str(settings.get("results_dir", "results")))
    overrides = arguments.overrides_of(game, settings)
    run_settings = settings_to_evaluate(stored, arguments.config_of(config), overrides, lambda _: False)
    if isinstance(source, Policy):
        lineup = Lineup(source.model)
    elif isinstance(source, Mapping):
        lineup = Lineup({behavior: policy.model for behavior, policy in source.items()})
    else:
        assert stored
        lineup = lineup_of(stored, run_settings, say)
    extras, stop = Extras(arguments.passed_object(game), side_channels), threading.Event()
    evaluation = Evaluation(lineup, run_settings, deterministic, say, extras)
    with arguments.one_kind_of_error(), arguments.interrupting_afterwards(stop.set):
        return evaluation.run(episodes, stop.is_set)
