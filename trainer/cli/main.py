"""Entry points. Imports are late, so that --help and --print-config answer at once."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence

from trainer.cli.flags import SETTING_FLAGS, learn_parser
from trainer.errors import TrainerError
from trainer.text import printable


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="trainer", description="Train game agents with reinforcement learning."
    )
    parser.add_argument("command", choices=["learn"], help="learn: train agents; the same as trainer-learn")
    parser.parse_args(sys.argv[1:2])
    learn(sys.argv[2:], "trainer learn")


def learn(argv: Sequence[str] | None = None, program: str = "trainer-learn") -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected Windows console cannot encode every name
            stream.reconfigure(errors="backslashreplace")
    arguments = learn_parser(program).parse_args(argv)
    try:
        _learn(arguments)
    except TrainerError as error:
        if arguments.debug:
            raise
        sys.exit(f"Error: {printable(str(error))}")
    except KeyboardInterrupt:  # before training began, so there is nothing to save
        sys.exit(130)
    finally:
        _flush_or_drop_output()


def _flush_or_drop_output() -> None:
    """The reader may have gone, as after `| head`, and Python would complain of that as it exits."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _learn(arguments: argparse.Namespace) -> None:
    from trainer.config.loading import load_settings
    from trainer.config.overrides import Override

    overrides = [Override.parse(assignment) for assignment in arguments.assignments]
    flags = [(names.split()[0], setting) for group in SETTING_FLAGS.values() for names, setting, *_ in group]
    for flag, setting in [*flags, ("--env-args", "env_args")]:
        if (value := getattr(arguments, setting)) is not None:
            overrides.append(Override(setting, value, flag))
    settings = load_settings(arguments.config, overrides, lambda claim: arguments.print_config or _ask(claim))
    arguments.debug = settings.debug
    if arguments.print_config:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(settings.to_yaml().encode())
        return

    # numpy multiplies no matrices here, and its idle threads would cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from trainer.cli.interrupts import stop_on_interrupt
    from trainer.insight.console import Console
    from trainer.run.loop import RunLoop

    # Closed last: a blocked console is waited for only once the run is saved and its games are gone.
    with contextlib.closing(Console()) as console:
        loop = RunLoop(settings, console, limit_inference=arguments.max_steps is not None)
        with stop_on_interrupt(loop.request_stop):
            loop.run()


def _ask(claim: str) -> bool:
    with contextlib.suppress(EOFError):
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(f"{printable(claim)}\nAllow it? [y/N] ").strip().lower() in ("y", "yes")
    return False
