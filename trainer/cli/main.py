"""Entry points. Imports are late, so that --help and --print-config answer at once."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Callable, Sequence

from communicator.errors import GameError
from trainer.cli.flags import add_version_flag, learn_parser, overrides_of, swallowed_flags
from trainer.cli.parsing import parse
from trainer.cli.questions import ask
from trainer.cli.tools import TOOLS, tool_parser
from trainer.errors import TrainerError
from trainer.interrupts import stop_on_interrupt
from trainer.text import printable, quoted


def main() -> None:
    summaries = {"learn": "train agents; the same as trainer-learn"} | {
        n: t.summary for n, t in TOOLS.items()
    }
    parser = argparse.ArgumentParser(
        prog="trainer",
        description="Train game agents with reinforcement learning.",
        epilog="\n".join(f"  {name:9}{summary}" for name, summary in summaries.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=summaries, help="each has its own --help")
    add_version_flag(parser)
    name = parser.parse_args(sys.argv[1:2]).command
    if name == "learn":
        learn(sys.argv[2:], "trainer learn")
        return
    _run(TOOLS[name].run, parse(tool_parser(name), sys.argv[2:]))


def learn(argv: Sequence[str] | None = None, program: str = "trainer-learn") -> None:
    _run(_learn, parse(learn_parser(program), argv))


def _run(command: Callable[[argparse.Namespace], None], arguments: argparse.Namespace) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected Windows console cannot encode every name
            stream.reconfigure(errors="backslashreplace")
    # numpy multiplies no matrices here, and its idle threads would cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with contextlib.suppress(BrokenPipeError):
            command(arguments)
    except (TrainerError, GameError, OSError) as error:
        if arguments.debug:
            raise
        text = str(error)
        if isinstance(error, OSError):
            text = (
                f"Cannot use {error.filename or 'a file'}: {error.strerror}. Check the path and the free "
                "disk space, and close any program that holds it."
            )
        sys.exit(f"Error: {printable(text)}")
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
    from trainer.run.learner_process import launch_learner

    learner = None if arguments.print_config else launch_learner()
    from trainer.config.loading import load_settings
    from trainer.config.resolving import check_lessons

    settings = load_settings(
        arguments.config, overrides_of(arguments), lambda claim: arguments.print_config or ask(claim)
    )
    arguments.debug = settings.debug
    if arguments.print_config:
        check_lessons(settings)
        remark = "# With no config, many learning settings will be chosen from the scene instead.\n"
        sys.stdout.buffer.write((remark * settings.is_automatic + settings.to_yaml()).encode())
        return

    from trainer.events import Notice
    from trainer.insight.console import Console, print_notice
    from trainer.run.loop import RunLoop

    if swallowed := swallowed_flags(arguments):
        text = f"{quoted(swallowed)} went to the game, like all that follows --env-args. Put that flag last."
        print_notice(Notice(text, is_warning=True))
    # Closed last: a blocked console is waited for only once the run is saved and its games are gone.
    with contextlib.closing(Console()) as console:
        loop = RunLoop(settings, console, limit_inference=arguments.max_steps is not None)
        with stop_on_interrupt(loop.request_stop):
            loop.run(learner)
