"""The commented config that `trainer check` writes."""

import json
from collections.abc import Iterator, Mapping, Sequence

from trainer.config.automatic import Choice
from trainer.config.behavior import BehaviorSettings

_HEADER = """\
# A starting config, with settings chosen from the scene and a few seconds of random play.
# What it leaves out has the default of mlagents-learn; --print-config shows everything.
behaviors:
"""
_MEMORY_HINT = """\
      # If the agent must remember what it no longer sees, uncomment this:
      # memory: {sequence_length: 32, memory_size: 128}
"""


def starter_config(choices: Mapping[str, Sequence[Choice]]) -> str:
    """`choices` are by behavior."""
    lines = (line for name, own in choices.items() for line in _block(name, own))
    return _HEADER + "".join(lines)


def _block(behavior: str, choices: Sequence[Choice]) -> Iterator[str]:
    yield f"  {json.dumps(behavior, ensure_ascii=not behavior.isprintable())}:\n"
    standing = [
        Choice(("trainer_type",), "ppo", "or sac, which needs fewer steps and more computing for each"),
        Choice(("reward_signals", "extrinsic", "gamma"), 0.99, "nearer 1 cares more about later rewards"),
    ]
    by_path = {choice.path: choice for choice in (*standing, *choices)}
    open_sections: tuple[str, ...] = ()
    for section in BehaviorSettings.model_fields:
        if section == "network_settings":
            open_sections = (section,)
            yield f"    {section}:\n{_MEMORY_HINT}"
        for path, value, reason in (choice for path, choice in by_path.items() if path[0] == section):
            for depth, name in enumerate(path[:-1]):
                if open_sections[: depth + 1] != path[: depth + 1]:
                    yield f"{'  ' * (depth + 2)}{name}:\n"
            open_sections = path[:-1]
            yield f"{'  ' * (len(path) + 1)}{path[-1]}: {str(value).lower()}  # {reason}\n"
