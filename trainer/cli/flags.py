"""The flags of `trainer-learn`. Values stay text here; the config schema checks them."""

import argparse
from collections.abc import Container, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainer.config.overrides import Override

# Per group: the flag, the setting that it overrides, the name of its value (None for a switch), its help.
SETTING_FLAGS: dict[str, list[tuple[str, str, str | None, str]]] = {
    "the run": [
        ("--run-id", "run_id", "NAME", "the run's folder inside the results folder (default: ppo)"),
        ("--resume --load", "resume", None, "continue this run from its last checkpoint"),
        ("--checkpoint", "checkpoint", "STEP|FILE", "go on from this kept checkpoint instead of the last"),
        ("--force", "force", None, "start this run anew, and move its earlier results to the trash"),
        ("--initialize-from", "initialize_from", "RUN_ID", "start a new run from another run's networks"),
        (
            "--inference",
            "inference",
            None,
            "watch the run's model play, without learning or writing to the run",
        ),
        ("--deterministic", "deterministic", None, "always take the most likely action"),
        ("--max-steps", "max_steps", "N", "stop when each behavior has taken N steps in all"),
        ("--max-minutes", "max_minutes", "MINUTES", "stop after training for this long"),
        ("--stop-at-score", "stop_at_score", "X", "stop a behavior at this mean reward, or Elo in self-play"),
        ("--stop-after-plateau", "stop_after_plateau", "STEPS", "stop one that has not improved for so long"),
        ("--real-time", "real_time", None, "never keep the game waiting for learning or saving"),
        ("--ray", "ray", "ADDRESS", "play the games on this Ray cluster, or on one started here: local"),
        ("--seed", "seed", "N", "seed for the networks and the games (default: a random one)"),
        (
            "--autosave-seconds",
            "autosave_seconds",
            "SECONDS",
            "the longest time between saves (default: 240)",
        ),
        ("--results-dir", "results_dir", "DIR", "where runs are kept (default: results)"),
        (
            "--torch-device",
            "device",
            "DEVICE",
            "where learning runs: cpu, cuda, cuda:N or mps (default: cpu)",
        ),
        ("--debug", "debug", None, "show a traceback with each error"),
    ],
    "the game": [
        (
            "--env",
            "env_path",
            "GAME",
            "a build, sample:NAME, gym:ID, python:MODULE:FACTORY, screen:FILE.yaml, or editor (the default)",
        ),
        ("--num-envs", "num_envs", "N", "copies of the build to launch, or games to wait for (default: 1)"),
        ("--wait-for-play", "wait_for_play", None, "after Stop in the Editor, wait for the next Play"),
        (
            "--num-areas",
            "num_areas",
            "N",
            "areas for Unity's TrainingAreaReplicator, or instances in each Python game (default: 1)",
        ),
        ("--frame-stack", "frame_stack", "N", "show a Python game's agents their last N frames"),
        ("--image-size", "image_size", "WIDTHxHEIGHT", "resize a Python game's images"),
        ("--grayscale", "grayscale", None, "drop the colors of a Python game's images"),
        (
            "--base-port",
            "base_port",
            "PORT",
            "the first game's port (default: any free ones; the Editor's is 5004)",
        ),
        (
            "--host",
            "host",
            "ADDRESS",
            "the address to listen on, with no authentication (default: loopback only)",
        ),
        (
            "--float-image-order",
            "float_image_order",
            "ORDER",
            "hwc or chw: how uncompressed images arrive (default: by package version)",
        ),
        ("--timeout-wait", "timeout_wait", "SECONDS", "how long a build may stay silent (default: 60)"),
        (
            "--max-lifetime-restarts",
            "max_lifetime_restarts",
            "N",
            "restarts of a build that crashes or quits (default: no limit)",
        ),
        (
            "--restarts-rate-limit-n",
            "restarts_rate_limit_n",
            "N",
            "restarts within one period (default: no limit)",
        ),
        (
            "--restarts-rate-limit-period-s",
            "restarts_rate_limit_period_s",
            "SECONDS",
            "that period (default: 60)",
        ),
    ],
    "the engine": [
        ("--no-graphics", "no_graphics", None, "launch builds without rendering; cameras then see nothing"),
        ("--no-graphics-monitor", "no_graphics_monitor", None, "render in the first build only"),
        ("--width", "width", "PIXELS", "a build's window width (default: 84)"),
        ("--height", "height", "PIXELS", "a build's window height (default: 84)"),
        ("--quality-level", "quality_level", "N", "Unity's quality level (default: 5)"),
        ("--time-scale", "time_scale", "FACTOR", "Unity's Time.timeScale (default: 20)"),
        (
            "--target-frame-rate",
            "target_frame_rate",
            "FPS",
            "Application.targetFrameRate (default: -1, no limit)",
        ),
        ("--capture-frame-rate", "capture_frame_rate", "FPS", "Time.captureFramerate (default: 60)"),
    ],
}


# Those of early releases of ML-Agents, which tutorials still show.
_RETIRED = {
    "--curriculum": "Lessons now stand under 'environment_parameters:' in the config.",
    "--sampler": "Samplers now stand under 'environment_parameters:' in the config.",
    "--lesson": "A resumed run goes on in its lesson, which run_logs/training_status.json can change.",
    "--slow": "Use --time-scale 1.",
    "--save-freq": "Use --set checkpoint_interval=N.",
    "--keep-checkpoints": "Use --set keep_checkpoints=N.",
    "--cpu": "Use --torch-device cpu.",
}


class _Retired(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        parser.error(f"{self.option_strings[0]} is gone, as it is from mlagents-learn. {self.const}")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version  # late, since it would slow --help down

        print("trainer", version("trainer"))
        parser.exit()


def learn_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=program,
        usage="%(prog)s [CONFIG] [--run-id NAME] [--env GAME] [more flags]",
        description="Train the agents of a Unity ML-Agents game, or a Python one. Flags override the config.",
    )
    parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a YAML file; optional")
    add_assignment_flag(parser)
    parser.add_argument("--print-config", action="store_true", help="check the settings, print them and exit")
    add_version_flag(parser)
    add_setting_flags(parser, SETTING_FLAGS)
    for without_effect in ("--train", "--torch", "--tensorflow"):
        parser.add_argument(without_effect, action="store_true", help=argparse.SUPPRESS)
    for flag, advice in _RETIRED.items():
        parser.add_argument(flag, action=_Retired, nargs="?", const=advice, help=argparse.SUPPRESS)
    return parser


def add_version_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")


def add_assignment_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        dest="assignments",
        help="override a setting, such as learning_rate=1e-3 or behaviors.Ball.max_steps=1e6",
    )


def add_setting_flags(
    parser: argparse.ArgumentParser, titles: Iterable[str], only: Container[str] | None = None
) -> None:
    for title in titles:
        group = parser.add_argument_group(title)
        for names, setting, value_name, explanation in SETTING_FLAGS[title]:
            if only is not None and setting not in only:
                continue
            kind: dict[str, Any] = {"metavar": value_name} if value_name else {"action": "store_true"}
            group.add_argument(*names.split(), dest=setting, default=None, help=explanation, **kind)
        if title == "the game":
            group.add_argument(
                "--env-args",
                nargs=argparse.REMAINDER,
                help="pass all that follows to the build, or as KEY=VALUE to a Python game",
            )


def overrides_of(arguments: argparse.Namespace) -> "list[Override]":
    from trainer.config.overrides import Override

    overrides = [Override.parse(assignment) for assignment in getattr(arguments, "assignments", ())]
    flags = [(names.split()[0], setting) for group in SETTING_FLAGS.values() for names, setting, *_ in group]
    for flag, setting in [*flags, ("--env-args", "env_args")]:
        if (value := getattr(arguments, setting, None)) is not None:
            overrides.append(Override(setting, value, flag))
    return overrides


def swallowed_flags(arguments: argparse.Namespace) -> list[str]:
    """Ours that stand after --env-args. Short ones, such as --seed and --width, may well be the game's."""
    ours = {"--set", "--env", "--resume", "--load", "--force", "--inference"}
    ours |= {names for group in SETTING_FLAGS.values() for names, *_ in group if "-" in names[2:]}
    return [flag for word in arguments.env_args or () if (flag := word.partition("=")[0]) in ours]
