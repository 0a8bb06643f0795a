"""The settings of a whole run."""

import os
import re
import secrets
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator

from communicator import limits
from communicator.sizes import sides_of
from trainer.config.behavior import BehaviorSettings
from trainer.config.fields import INT32_MAX, Count, Float32, Int32, Integer, PathText, Positive, Section
from trainer.config.parameters import Parameter
from trainer.config.tree import Tree, merged
from trainer.errors import TrainerError
from trainer.text import quoted

MAX_GAMES = 1024
SAVED_CONFIG_NAME = "configuration.yaml"
FRAME_SETTINGS = ("frame_stack", "image_size", "grayscale")

_Side = Annotated[Count, Field(le=limits.IMAGE_SIDE)]


class EnvSettings(Section):
    env_path: PathText | None = None
    env_args: list[str] | None = None
    host: str | None = None
    base_port: Annotated[Count, Field(le=65535)] | None = None
    num_envs: Annotated[Count, Field(le=MAX_GAMES)] = 1
    ray: str | None = None
    num_areas: Annotated[Count, Field(le=INT32_MAX)] = 1
    timeout_wait: Positive = 60
    seed: Int32 = -1
    float_image_order: Literal["hwc", "chw"] | None = None
    frame_stack: Annotated[Count, Field(le=64)] = 1
    image_size: Annotated[tuple[_Side, _Side] | None, BeforeValidator(sides_of)] = None
    grayscale: bool = False
    wait_for_play: bool = False
    real_time: bool | None = None
    max_lifetime_restarts: Integer | None = None
    restarts_rate_limit_n: Int32 | None = None
    restarts_rate_limit_period_s: Positive | None = None

    def drawn_seed(self) -> int:
        return self.seed if self.seed != -1 else secrets.randbelow(10000)

    @property
    def is_launched_by_hand(self) -> bool:
        return self.env_path in (None, "editor")

    @property
    def is_python_game(self) -> bool:
        """An "object:" is one that a program passed in, which only it can pass again."""
        return str(self.env_path).startswith(("gym:", "python:", "object:"))

    @property
    def screen_file(self) -> Path | None:
        kind, _, name = str(self.env_path).partition(":")
        return Path(os.path.expanduser(name.strip())) if kind == "screen" else None  # noqa: PTH111  (never raises)

    @property
    def is_real_time(self) -> bool:
        return self.screen_file is not None if self.real_time is None else self.real_time

    @property
    def program(self) -> str | None:
        """Where its code is, for a game that is a program or module of the user's choosing."""
        name = str(self.env_path)
        if name.startswith(("python:", "screen:")) or (name.startswith("gym:") and name.count(":") > 1):
            return f"{name} in {Path.cwd()}"
        if self.is_launched_by_hand or self.is_python_game or name.startswith("sample:"):
            return None
        return str(Path(name.strip()).expanduser().absolute())


class EngineSettings(Section):
    width: Int32 = 84
    height: Int32 = 84
    quality_level: Int32 = 5
    time_scale: Float32 = 20
    target_frame_rate: Int32 = -1
    capture_frame_rate: Int32 = 60
    no_graphics: bool = False
    no_graphics_monitor: bool = False


class CheckpointSettings(Section):
    run_id: str = "ppo"
    initialize_from: str | None = None
    resume: bool = False
    checkpoint: PathText | None = None
    force: bool = False
    inference: bool = False
    results_dir: PathText = "results"
    autosave_seconds: Positive = 240
    max_minutes: Positive | None = None

    @field_validator("run_id")
    @classmethod
    def _stays_in_the_results_folder(cls, run_id: str) -> str:
        path = PureWindowsPath(run_id)  # which knows both kinds of separator
        if not run_id.isprintable():
            raise ValueError(f"{run_id!r} has a character that cannot be seen. Type a plain name.")
        if path.anchor or not path.parts or any(not part.strip(". ") for part in path.parts):
            raise ValueError(
                f"'{run_id}' does not name a folder inside the results folder. "
                "Use a plain name, and --results-dir to save elsewhere."
            )
        return run_id

    @property
    def run_path(self) -> Path:
        return self.path_of(self.run_id)

    def path_of(self, run_id: str) -> Path:
        return Path(self.results_dir).expanduser() / run_id


class TorchSettings(Section):
    device: str | None = None

    @field_validator("device")
    @classmethod
    def _is_a_known_kind(cls, device: str | None) -> str | None:
        if device is not None and not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]?))?", device):
            raise ValueError(f"'{device}' is not a device. Use cpu, cuda, cuda:N or mps.")
        return device


class RunSettings(Section):
    default_settings: BehaviorSettings | None = None
    behaviors: dict[str, BehaviorSettings] = Field(default_factory=dict)
    env_settings: EnvSettings = Field(default_factory=EnvSettings)
    engine_settings: EngineSettings = Field(default_factory=EngineSettings)
    environment_parameters: dict[str, Parameter] | None = None
    checkpoint_settings: CheckpointSettings = Field(default_factory=CheckpointSettings)
    torch_settings: TorchSettings = Field(default_factory=TorchSettings)
    debug: bool = False
    _given: Tree | None = PrivateAttr(None)  # with no config: what flags set, before defaults fill it out

    @field_validator("environment_parameters")
    @classmethod
    def _names_are_ascii(cls, parameters: dict[str, Any] | None) -> dict[str, Any] | None:
        for name in parameters or ():
            if not name.isascii():
                raise ValueError(f"Unity only reads ASCII parameter names. Rename '{name}'.")
        return parameters

    @property
    def is_automatic(self) -> bool:
        return self._given is not None

    def make_automatic(self, given: Tree) -> None:
        self._given = given

    def given_for(self, behavior: str) -> Tree:
        assert self._given is not None
        return merged(self._given["default_settings"], self._given["behaviors"].get(behavior) or {})

    def find_behavior(self, name: str) -> BehaviorSettings | None:
        return self.behaviors.get(name, self.default_settings)

    def of_behavior(self, name: str) -> BehaviorSettings:
        if settings := self.find_behavior(name):
            return settings
        configured = quoted(self.behaviors)
        raise TrainerError(
            f"The game has the behavior '{name}', but the config only has {configured}. Make the name under "
            "'behaviors:' match the Behavior Name in the agent's Behavior Parameters, "
            "or add 'default_settings:'."
        )
