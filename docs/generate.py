"""python docs/generate.py: rewrites the parts of the manual that come from the code."""

import argparse
import ast
import inspect
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from trainer.cli.flags import learn_parser
from trainer.cli.tools import TOOLS, tool_parser
from trainer.config import behavior, parameters, sweep
from trainer.tools.explain import manual_page

_HERE = Path(__file__).parent
_TABLE = re.compile(r"(<!-- settings of (\w+) -->\n)(?:\|.*\n)*")
_SECTIONS = vars(behavior) | vars(parameters) | vars(sweep)


def _meanings(section: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """The text under each field. A field with none is left out of the manual, or has a table of its own."""
    for owner in reversed([one for one in section.__mro__ if one.__module__.startswith("trainer")]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for field, text in itertools.pairwise(getattr(definition, "body", ())):
            match field, text:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                    yield name, " ".join(meaning.split())


def _default(field: FieldInfo) -> str:
    if field.is_required() or field.default is None:
        return "needed" * field.is_required()
    return f"`{json.dumps(field.default).strip(chr(34))}`"


def _settings_table(match: re.Match[str]) -> str:
    section = _SECTIONS[match[2]]
    rows = [
        f"| `{name}` | {_default(section.model_fields[name])} | {meaning} |\n"
        for name, meaning in dict(_meanings(section)).items()
    ]
    return f"{match[1]}| Setting | Default | Meaning |\n| --- | --- | --- |\n{''.join(rows)}"


def _flags(parser: argparse.ArgumentParser, told: set[tuple[str, str]]) -> Iterator[str]:
    """A group that an earlier command has too is only named."""
    yield f"\n## `{parser.prog}`\n\n{parser.description}"
    tables = defaultdict[str, list[str]](list)
    for group in parser._action_groups:
        for action in group._group_actions:
            if action.help not in (argparse.SUPPRESS, None) and action.dest != "help":
                words = f"{', '.join(action.option_strings)} {action.metavar or ''}".strip()
                title = str(group.title) if str(group.title).startswith("the ") else "argument"
                tables[title].append(f"| `{words.replace('|', ' or ')}` | {action.help} |")
    shared = [title for title, rows in tables.items() if (title, "".join(rows)) in told]
    for title, rows in tables.items():
        if title not in shared:
            told.add((title, "".join(rows)))
            yield "\n".join(["", f"| {title.capitalize()} | |", "| --- | --- |", *rows])
    if shared:
        yield f"\nIt also takes the flags of {' and '.join(shared)}."


def pages() -> dict[Path, str]:
    told: set[tuple[str, str]] = set()
    parsers = [learn_parser("trainer-learn"), *map(tool_parser, TOOLS)]
    start = "# Commands\n\nThis is what `--help` says of each. `trainer learn` is `trainer-learn`."
    return {path: _TABLE.sub(_settings_table, path.read_text("utf-8")) for path in _HERE.glob("*.md")} | {
        _HERE / "commands.md": "\n".join([start, *(part for one in parsers for part in _flags(one, told))])
        + "\n",
        _HERE / "metrics.md": manual_page() + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
