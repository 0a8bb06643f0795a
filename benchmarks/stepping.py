"""python -m benchmarks.stepping PEER: the speed of the Python interfaces, each beside what it replaces."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.running import ISOLATED, write_build
from benchmarks.tables import print_header, print_row

# Each script prints its steps a second, without start-up.
_LOW_LEVEL = """
import time
from {prefix}.environment import UnityEnvironment
env = UnityEnvironment("game", additional_args=["--agents", "{agents}"])
env.reset()
(name, spec), steps, started = next(iter(env.behavior_specs.items())), 0, time.perf_counter()
while time.perf_counter() - started < 3:
    count = len(env.get_steps(name)[0])
    env.set_actions(name, spec.action_spec.empty_action(count))
    env.step()
    steps += count
print(steps / (time.perf_counter() - started))
env.close()
"""
# Stable-Baselines3's default PPO, and ours with the same sizes.
_OUR_PPO = """
import trainer
class Clock(trainer.Callback):
    def on_summary(self, behavior, figures):
        self.rate = figures["Counters/Agent Steps"] / figures["Counters/Seconds"]
sizes = dict(buffer_size=2048, batch_size=64, num_epoch=10, hidden_units=64, max_steps=16384)
trainer.learn("gym:{task}", {{}}, num_areas={instances}, callbacks=(clock := Clock()), quiet=True, **sizes)
print(clock.rate)
"""
_THEIR_PPO = """
import time, torch, stable_baselines3
from stable_baselines3.common.env_util import make_vec_env
torch.set_num_threads(1)
model = stable_baselines3.PPO("MlpPolicy", make_vec_env("{task}", {instances}), n_steps=2048 // {instances})
started = time.perf_counter()
print(model.learn(16384).num_timesteps / (time.perf_counter() - started))
"""


def rate(python: object, script: str, scene: str = "balance") -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_build(Path(folder), scene)
        command = [*ISOLATED, str(python), "-c", script]
        output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return float(output.split()[-1])


def print_pairs(title: str, pairs: list[tuple[float, float]]) -> None:
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print_row(title, f"{ours:,.0f} : {theirs:,.0f}", f"{statistics.median(a / b for a, b in pairs):.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stepping")
    parser.add_argument("peer", type=Path, help="a Python that has mlagents_envs 1.1.0")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    repeats = range(arguments.repeats)
    print_header("Interface", "Steps/s, ours : peer", "Ratio")
    for scene, agents in (("balance", 1), ("balance", 256), ("grid", 12)):
        ours, theirs = (
            _LOW_LEVEL.format(prefix=one, agents=agents) for one in ("trainer.unity", "mlagents_envs")
        )
        pairs = [
            (rate(sys.executable, ours, scene), rate(arguments.peer.absolute(), theirs, scene))
            for _ in repeats
        ]
        print_pairs(f"`UnityEnvironment`, {scene} with {agents}", pairs)
    for task, instances in (("CartPole-v1", 1), ("CartPole-v1", 16)):
        ours, theirs = (one.format(task=task, instances=instances) for one in (_OUR_PPO, _THEIR_PPO))
        pairs = [(rate(sys.executable, ours), rate(sys.executable, theirs)) for _ in repeats]
        print_pairs(f"`trainer.learn`, {task} with {instances}", pairs)


if __name__ == "__main__":
    main()
