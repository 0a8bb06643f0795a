"""Which of the user's files a node needs to play their game."""

import glob
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from communicator import user_code
from communicator.unity.builds import find_executable
from trainer.config.fields import code_name
from trainer.config.settings import EnvSettings, RunSettings
from trainer.spread.parcel import Parcel, Piece

# Not the build's whole folder, which may be the user's home.
_BESIDE_A_BUILD = ("*.so", "*.so.*", "*.dll", "MonoBleedingEdge", "D3D12")


class Luggage(NamedTuple):
    working_folder: Parcel
    build: Parcel | None = None
    executable: str = ""  # below the build's root

    @classmethod
    def of_run(cls, settings: RunSettings) -> "Luggage":
        """For a node that also learns."""
        blocks = list(filter(None, [settings.default_settings, *settings.behaviors.values()]))
        encoders = [network.encoder for block in blocks for network in block.networks.values()]
        files = [name for block in blocks for name in (block.init_path, *block.demo_paths) if name]
        return cls.of(settings.env_settings, encoders, files)

    @classmethod
    def of(cls, env: EnvSettings, code: Iterable[Any] = (), files: Iterable[str] = ()) -> "Luggage":
        """`code` is callables or their names. Of `files`, those below the working folder are taken."""
        named = list(filter(None, code))
        if env.is_python_game and env.program:
            named.append(str(env.env_path).partition(":")[2])
        modules = (code_name(one).partition(":")[0].partition(".")[0] for one in named)
        packages = set(filter(str.isidentifier, modules))
        below = [Path(name) for name in files if not Path(name).expanduser().is_absolute()]
        patterns = [*packages, *(path.as_posix() for path in below if path.parts and ".." not in path.parts)]
        folder = Parcel.of(Path.cwd(), ["*.py"] * bool(packages) + list(map(glob.escape, patterns)))
        if env.is_python_game or not env.program:
            return cls(folder)
        program = find_executable(str(env.env_path))
        bundle = next((parent for parent in program.parents[:3] if parent.suffix == ".app"), None)
        root, own = (bundle or program).parent, [(bundle or program).name, f"{program.stem}_Data"]
        build = Parcel.of(root, [*map(glob.escape, own), *_BESIDE_A_BUILD])
        return cls(folder, build, program.relative_to(root).as_posix())

    def unpack(self, job: bytes, fetch: Callable[[Parcel], Iterable[Piece]]) -> tuple[Any, Path | None]:
        """On the node. Enters the working folder, and returns the job and the build's executable."""
        os.chdir(folder := self.working_folder.local_folder(fetch(self.working_folder)))
        executable = self.build.local_folder(fetch(self.build)) / self.executable if self.build else None
        # The node may have an older version of the user's code at the original's path.
        return user_code.unpack(job, {self.working_folder.root: str(folder)}), executable
