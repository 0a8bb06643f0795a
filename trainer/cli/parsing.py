"""Parses a command line, and says what a mistyped flag may have meant."""

import argparse
import difflib
import re
from collections.abc import Sequence

_HOW_TO_SET = "A setting with no flag is given as --set KEY=VALUE, with no spaces, once for each."


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    arguments, unknown = parser.parse_known_args(argv)
    # Word processors turn two hyphens into a dash, which argparse takes for the start of a path.
    if re.fullmatch("[\u2013\u2014][a-z-]+(=.*)?", config := str(getattr(arguments, "config", ""))):
        unknown.insert(0, config)
    if unknown:
        flags = re.findall(r"^  (--[a-z-]+)", parser.format_help(), re.MULTILINE)
        typed = "--" + unknown[0].partition("=")[0].lstrip("-\u2013\u2014")
        close = difflib.get_close_matches(typed, flags, n=1, cutoff=0.8)
        advice = f"Did you mean {close[0]}?" if close else _HOW_TO_SET if "--set" in flags else "See --help."
        parser.error(f"unrecognized arguments: {' '.join(unknown)}. {advice}")
    return arguments
