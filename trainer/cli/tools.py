"""The commands beside `learn`: their arguments, and what they print."""

import argparse
import json
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trainer.cli.flags import add_assignment_flag, add_setting_flags, overrides_of
from trainer.cli.questions import ask
from trainer.errors import TrainerError
from trainer.interrupts import stop_on_interrupt
from trainer.text import printable

if TYPE_CHECKING:
    from communicator.screen.plan import Plan


class Tool(NamedTuple):
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], None]


def _say(event: object) -> None:
    from trainer.insight.console import print_notice

    print_notice(event)


def _print(lines: Sequence[str]) -> None:
    print(printable("\n".join(lines)))


def _above_zero(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (value := kind(text)) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return value

    return number


def _add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--checkpoint", metavar="STEP|FILE", help="a kept checkpoint (default: the last)")
    parser.add_argument("--results-dir", default="results", metavar="DIR", help="default: results")


def _add_game_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, help="take the game's settings and parameters from this file")
    parser.add_argument("--seed", metavar="N", help="default: a random one")
    add_setting_flags(parser, ["the game", "the engine"])


def _explain_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="*", metavar="NAME", help="leave it out for the list")
    parser.add_argument("--markdown", action="store_true", help="print them all as a table")


def _explain(arguments: argparse.Namespace) -> None:
    from trainer.tools.explain import explain, manual_page

    print(manual_page() if arguments.markdown else explain(" ".join(arguments.name)))


def _export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN|FILE.pt", help="a run's id or folder, or one checkpoint")
    parser.add_argument(
        "--output", type=Path, default=Path(), help="a folder or an .onnx (default: this folder)"
    )
    _add_run_arguments(parser)


def _export(arguments: argparse.Namespace) -> None:
    from trainer.tools.export import export

    export(arguments.source, arguments.results_dir, arguments.checkpoint, arguments.output, _say)


def _eval_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN|MODEL.onnx", help="a run's id or folder, or a model")
    parser.add_argument("--episodes", type=_above_zero(int), default=100, metavar="N", help="default: 100")
    parser.add_argument(
        "--deterministic", action="store_true", dest="is_deterministic", help="take the most likely actions"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    _add_run_arguments(parser)
    _add_game_arguments(parser)


def _eval(arguments: argparse.Namespace) -> None:
    from trainer.tools.evaluate import Evaluation, describe_scores, lineup_of, settings_to_evaluate
    from trainer.tools.runs import find_run_or_model

    source = find_run_or_model(arguments.source, arguments.results_dir)
    settings = settings_to_evaluate(source, arguments.config, overrides_of(arguments), ask)
    evaluation = Evaluation(lineup_of(source, settings, _say), settings, arguments.is_deterministic, _say)
    stop = threading.Event()
    with stop_on_interrupt(stop.set):
        scores = evaluation.run(arguments.episodes, stop.is_set)
    print(json.dumps(scores, indent=2) if arguments.json else printable(describe_scores(scores)))


def _check_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a .demo or .onnx, instead of a game"
    )
    parser.add_argument("--seconds", type=_above_zero(float), default=5, help="how long to play (default: 5)")
    parser.add_argument(
        "--output", type=Path, default=Path("check"), help="the folder for pictures (default: check)"
    )
    parser.add_argument("--write-config", type=Path, metavar="FILE", help="write a commented starting config")
    parser.add_argument(
        "--cut",
        metavar="DETECTOR",
        help="after --seconds, save a screen game's region as this detector's image",
    )
    _add_game_arguments(parser)


def _check(arguments: argparse.Namespace) -> None:
    from trainer.config.loading import load_settings
    from trainer.config.starter import starter_config
    from trainer.storage.files import write_atomically
    from trainer.tools.check import GameCheck, describe_file

    if arguments.file and arguments.file.suffix.lower() not in (".demo", ".onnx"):
        raise TrainerError(
            f"{arguments.file} is no .demo or .onnx. Give a game with --env, and a config with --config."
        )
    if arguments.file:
        _print(describe_file(arguments.file))
        return
    if (target := arguments.write_config) and target.exists():
        raise TrainerError(f"{target} exists already. Give --write-config another name, or delete that file.")
    settings = load_settings(arguments.config, overrides_of(arguments), ask, is_for_a_run=False)
    if arguments.cut or settings.env_settings.screen_file:
        _check_screen(arguments, settings.env_settings.screen_file, settings.env_settings.timeout_wait)
        if arguments.cut:
            return
    check, stop = GameCheck(settings, arguments.output, _say), threading.Event()
    with stop_on_interrupt(stop.set):
        lines = check.run(arguments.seconds, stop.is_set)
    if target and check.choices:
        write_atomically(target, starter_config(check.choices).encode())
        lines.append(f"Wrote a starting config to {target}.")
    problems = [f"Problem: {diagnosis.text}" for diagnosis in check.diagnoses]
    _print([*lines, *(problems or ["Nothing seems wrong."])])
    if problems:
        sys.exit(1)


def _plan_of(screen_file: Path | None, what: str) -> "Plan":
    from trainer.config.screen_file import read_plan

    if not screen_file:
        raise TrainerError(f"{what} is for screen games. Name one with --env screen:FILE.yaml.")
    return read_plan(screen_file)


def _check_screen(arguments: argparse.Namespace, screen_file: Path | None, timeout_seconds: float) -> None:
    plan = _plan_of(screen_file, "--cut")
    from trainer.tools.screen_check import cut_template, preview

    if arguments.cut:
        _print([cut_template(plan, arguments.cut, arguments.seconds, timeout_seconds, _say)])
    else:
        _print(preview(plan, arguments.output, timeout_seconds, _say))


def _record_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--env", dest="env_path", metavar="screen:FILE.yaml", help="the game")
    parser.add_argument("--config", type=Path, help="take the game from this file")
    parser.add_argument(
        "--output", type=Path, metavar="FILE.demo", help="default: in demos, named by the time"
    )
    parser.add_argument(
        "--minutes", type=_above_zero(float), help="stop after this much play (default: at Ctrl+C)"
    )


def _record(arguments: argparse.Namespace) -> None:
    from trainer.config.loading import load_settings

    settings = load_settings(arguments.config, overrides_of(arguments), ask, is_for_a_run=False)
    plan = _plan_of(settings.env_settings.screen_file, "Recording")
    from trainer.tools.record import record

    path, stop = arguments.output or Path("demos", time.strftime("%Y-%m-%d_%H-%M-%S.demo")), threading.Event()
    with stop_on_interrupt(stop.set):
        _print([record(plan, path, arguments.minutes, stop.is_set, _say)])


def _report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's id or folder")
    parser.add_argument("--output", type=Path, help="default: report.html, in the run or for several here")
    parser.add_argument("--results-dir", default="results", metavar="DIR", help="default: results")


def _report(arguments: argparse.Namespace) -> None:
    from trainer.events import Notice
    from trainer.tools.report import write_report
    from trainer.tools.runs import find_run

    runs = [(name, find_run(name, arguments.results_dir)) for name in dict.fromkeys(arguments.runs)]
    path = arguments.output or (runs[0][1].report if len(runs) == 1 else Path("report.html"))
    write_report(runs, path)
    _say(Notice(f"Wrote {path}. Open it in a browser."))


def _sweep_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a config with a 'sweep:' section")
    parser.add_argument("--run-id", metavar="NAME", help="the sweep's folder in the results (default: sweep)")
    parser.add_argument("--resume", action="store_true", default=None, help="continue this sweep")
    parser.add_argument(
        "--parallel",
        type=_above_zero(int),
        metavar="N",
        help="trials at a time (default: as the cores allow)",
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="run the trials on this Ray cluster, or local")
    parser.add_argument("--seed", metavar="N", help="for the search itself (default: a random one)")
    add_assignment_flag(parser)
    add_setting_flags(parser, ["the run"], only=("max_steps", "max_minutes", "results_dir", "device"))
    add_setting_flags(parser, ["the game", "the engine"])


def _sweep(arguments: argparse.Namespace) -> None:
    from trainer.config.loading import load_settings
    from trainer.config.sweep import Sweep, for_trials

    overrides = overrides_of(arguments)
    # It asks before a stranger's game.
    load_settings(arguments.config, for_trials(overrides), ask, is_for_a_run=False)
    sweep = Sweep(arguments.config, overrides)
    from trainer.sweep.runner import SweepRunner

    runner = SweepRunner(sweep, arguments.parallel, _say)
    with stop_on_interrupt(runner.request_stop):
        _print([runner.run(bool(arguments.resume))])


TOOLS = {
    "check": Tool("play a game at random and say what it sends, or inspect a file", _check_arguments, _check),
    "eval": Tool("score a run or a model", _eval_arguments, _eval),
    "export": Tool("write the model of any checkpoint", _export_arguments, _export),
    "record": Tool("play a screen game yourself, and write a .demo", _record_arguments, _record),
    "report": Tool("write a page of charts, diagnoses and settings", _report_arguments, _report),
    "sweep": Tool("search the ranges in a config for its best settings", _sweep_arguments, _sweep),
    "explain": Tool("say what a number means", _explain_arguments, _explain),
}


def tool_parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"trainer {name}", description=f"{TOOLS[name].summary.capitalize()}."
    )
    parser.add_argument("--debug", action="store_true", default=None, help="show a traceback with each error")
    TOOLS[name].add_arguments(parser)
    return parser
