"""Reads YAML into a tree, leaving every value as text for the schema to interpret.

YAML's own guesses would turn the run id 1.10 into 1.1 and a behavior named No into false.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from trainer.config.fields import BACKSLASH
from trainer.config.tree import Key, Tree, error_at, same_value
from trainer.errors import TrainerError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases expanded
_HOW_TO_START = "A config starts with 'behaviors:'; with none, settings are automatic."


def read_file(path: Path, advice: str = _HOW_TO_START) -> Tree:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        near = sorted(path.parent.glob(f"{path.stem}.*")) if path.stem.isidentifier() else []
        hint = f"Did you mean {near[0]}?" if near else "Check the path and the folder that you are in."
        raise TrainerError(f"There is no config file at {path.absolute()}. {hint}") from None
    except OSError as error:
        raise TrainerError(f"Cannot read {path}: {error.strerror}. Give the path of a .yaml file.") from None
    if len(content) > MAX_BYTES:
        raise TrainerError(f"{path} is over {MAX_BYTES // 1024} KiB, too large for a config. Check the path.")
    tree = read_value(content, str(path), show_lines=True)
    if not isinstance(tree, dict):
        problem = "is empty" if tree is None else "does not hold 'key: value' settings"
        raise TrainerError(f"{path} {problem}. {advice}")
    return tree


def read_value(content: bytes | str, source: str, show_lines: bool = False) -> Any:
    reader = _Reader(source, show_lines)
    try:
        root = yaml.compose(content, _DepthLimitedLoader)
    except yaml.MarkedYAMLError as error:
        raise TrainerError(f"{reader.origin(error.problem_mark)}: {_explain(error)}") from None
    except yaml.reader.ReaderError as error:
        raise TrainerError(
            f"{source} is not UTF-8 text (at byte {error.position}). Save it again with the encoding UTF-8."
        ) from None
    return reader.convert(root, depth=0) if root else None


class _DepthLimitedLoader(yaml.SafeLoader):
    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MAX_DEPTH:
            problem = f"settings are nested over {MAX_DEPTH} deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        super().fetch_more_tokens()


def _explain(error: yaml.MarkedYAMLError) -> str:
    if "'\\t'" in str(error.problem):
        return "YAML does not allow tabs here. Replace each tab with spaces."
    if "'`'" in str(error.problem):
        return "backticks are left over from a web page. Remove the lines that have them."
    if "escape" in str(error.problem):
        return BACKSLASH
    text = (error.problem_mark and error.problem_mark.buffer) or ""
    if pasted := re.search(r"^[^#\n]*:\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, pasted.start()) + 1
        return (
            f"line {line} has a no-break space after its colon, as from a web page. Type a plain space there."
        )
    if error.context == "while scanning a simple key" and error.context_mark:
        return (
            f"line {error.context_mark.line + 1} is not 'key: value'. Put a colon and a space after the key."
        )
    return (
        f"this is not valid YAML ({error.problem}). Check that this line, the one before and the "
        "headings above them are indented like their neighbors, and have a space after each colon."
    )


class _Reader:
    def __init__(self, source: str, show_lines: bool) -> None:
        self._source = source
        self._show_lines = show_lines
        self._value_count = 0

    def origin(self, mark: Any) -> str:
        return f"{self._source}, line {mark.line + 1}" if self._show_lines else self._source

    def convert(self, node: yaml.Node, depth: int) -> Any:
        self._value_count += 1
        if depth > MAX_DEPTH or self._value_count > MAX_VALUES:
            raise TrainerError(
                f"{self.origin(node.start_mark)}: aliases (*name) make this config over {MAX_DEPTH} levels "
                f"deep or {MAX_VALUES} values long. Remove those that refer to themselves or to each other."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        if re.search("[\0\ud800-\udfff]", node.value):
            raise TrainerError(f"{self.origin(node.start_mark)}: {BACKSLASH}")
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> Tree:
        inherited: Tree = {}
        tree: Tree = {}
        for key_node, value_node in node.value:
            key = Key(str(key_node.value), self.origin(key_node.start_mark))
            value = self.convert(value_node, depth + 1)
            if not isinstance(key_node, yaml.ScalarNode):
                raise error_at(key, "a key must be a plain name. Remove the brackets or braces around it.")
            self.convert(key_node, depth)  # for its checks
            if re.match(r"\s", key):
                raise error_at(key, "this line is indented with no-break spaces. Type plain spaces instead.")
            if key_node.tag.endswith(":merge"):
                for parent in value if isinstance(value, list) else [value]:
                    if not isinstance(parent, dict):
                        raise error_at(key, "'<<' must refer to a block of settings, as in '<<: *name'.")
                    inherited = {**parent, **inherited}
            elif key in tree and not same_value(tree[key], value):
                first = next(known for known in tree if known == key)
                values = "" if isinstance(value, dict) else f", {tree[key]} and {value}"
                first_line = getattr(first, "origin", "").removeprefix(f"{self._source}, ")
                raise error_at(
                    key, f"'{key}' has two values{values}; the first is on {first_line}. Keep one."
                )
            else:
                tree[key] = value
        return {key: value for key, value in inherited.items() if key not in tree} | tree
