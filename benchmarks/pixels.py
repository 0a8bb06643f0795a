"""python -m benchmarks.pixels: the steps that the pixel preset needs, beside Stable-Baselines3's PPO."""

import argparse
import contextlib
import functools
import json
import statistics
import tempfile
from collections import deque
from pathlib import Path
from typing import Any

import trainer
from benchmarks import doom
from benchmarks.tables import print_header, print_row

_PRESET = Path(__file__).parents[1] / "configs" / "pixels.yaml"
TARGETS = {"Basic": 70, "DefendCenter": 5}  # random play gets about -165 and 0.3
_EPISODES, _BUDGET, _STACK = 20, 100_000, 4


class Finish:
    """The step at which the mean of the latest episodes first reaches the target."""

    def __init__(self, scenario: str) -> None:
        self.step: int | None = None
        self._target, self._rewards = TARGETS[scenario], deque[float](maxlen=_EPISODES)

    def add(self, reward: float, step: int) -> None:
        self._rewards.append(reward)
        if len(self._rewards) == _EPISODES and statistics.fmean(self._rewards) >= self._target:
            self.step = self.step or step


def ours(scenario: str, seed: int, **settings: Any) -> int:
    finish = Finish(scenario)

    class Watch(trainer.Callback):
        def on_episode(self, behavior: str, episode: Any) -> None:
            finish.add(episode.reward, self.steps[behavior])
            if finish.step:
                self.stop()

    game = functools.partial(doom.pixels, scenario)
    settings = {"seed": seed, "frame_stack": _STACK, "max_steps": _BUDGET, **settings}
    trainer.learn(game, _PRESET, callbacks=Watch(), quiet=True, run_id=f"{scenario}-{seed}", **settings)
    return finish.step or _BUDGET


def theirs(scenario: str, seed: int) -> int:
    """Its defaults, with the 8 games and 128 steps of ViZDoom's own example, and rewards normalized."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    torch.set_num_threads(1)
    games = make_vec_env(functools.partial(doom.pixels, scenario), 8, seed)
    env = VecNormalize(VecFrameStack(games, _STACK), norm_obs=False)
    model, finish = PPO("CnnPolicy", env, n_steps=128, seed=seed), Finish(scenario)

    def goes_on(variables: dict[str, Any], _: object) -> bool:
        for info in variables["infos"]:
            if "episode" in info:
                finish.add(info["episode"]["r"], model.num_timesteps)
        return not finish.step

    with contextlib.closing(env):
        model.learn(_BUDGET, goes_on)
    return finish.step or _BUDGET


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pixels")
    parser.add_argument("--scenarios", nargs="*", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a JSON file in which the peer's results are kept")
    arguments = parser.parse_args()
    keep, seeds = arguments.keep and arguments.keep.absolute(), range(1, arguments.seeds + 1)
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    print_header("Scenario", "Target", "Thousand steps, ours", "SB3", "Ratio of medians")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # ViZDoom leaves files
        for scenario in arguments.scenarios:
            for seed in seeds:
                kept[f"{scenario}-{seed}"] = kept.get(f"{scenario}-{seed}") or theirs(scenario, seed)
                if keep:
                    keep.write_text(json.dumps(kept))
            sides = [ours(scenario, seed) for seed in seeds], [kept[f"{scenario}-{seed}"] for seed in seeds]
            shown = (
                ", ".join("never" if n == _BUDGET else f"{n / 1000:.1f}" for n in side) for side in sides
            )
            first, second = map(statistics.median, sides)
            print_row(scenario, TARGETS[scenario], *shown, f"{first / second:.2f}")


if __name__ == "__main__":
    main()
