"""Settings for a behavior that has no config, chosen from its scene. docs/automatic.md gives the rules."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mlagents_envs.base_env import BehaviorSpec, ObservationType
from pydantic import ValidationError

from communicator.game import Steps
from trainer.config import problems
from trainer.config.behavior import BehaviorSettings
from trainer.config.old_formats import MOVED
from trainer.config.sensors import IMAGE, SMALLEST_IMAGE, VECTOR
from trainer.config.tree import Tree, merged, nested

_MANY_OBSERVATIONS, _MANY_ACTIONS = 150, 16
_MINIBATCHES = 8  # in a buffer


class Scene(NamedTuple):
    """What a behavior's first exchange shows."""

    spec: BehaviorSpec
    agents: int  # in all games
    has_groups: bool = False
    has_rivals: bool = False
    is_on_screen: bool = False

    @classmethod
    def of(cls, behavior: str, first_steps: Sequence[Steps], game_count: int) -> "Scene":
        """`first_steps` has one entry for each team of each behavior."""
        own = [steps for steps in first_steps if steps.behavior == behavior]
        return cls(
            own[0].spec,
            game_count * max(len(set(steps.agent_ids)) for steps in own),
            any(steps.group_ids.any() for steps in own),
            len({steps.team for steps in first_steps}) > 1,
            own[0].is_provisional,
        )


class Play(NamedTuple):
    """What its untrained play shows."""

    steps: int
    time_limit: int | None  # in decisions, if an episode ran into it
    has_no_lead: bool  # nothing that the agents did changed their reward
    is_graded_throughout: bool  # nearly every step has a reward of its own, and no mistake ends an episode


class Choice(NamedTuple):
    path: tuple[str, ...]
    value: Any
    reason: str

    def __str__(self) -> str:
        """With the name that --set takes."""
        key = self.path[-1] if MOVED.get(self.path[-1]) == self.path else ".".join(self.path)
        return f"{key}: {str(self.value).lower()} ({self.reason})"


def choose(scene: Scene, given: Tree, play: Play | None = None) -> tuple[BehaviorSettings, list[Choice]]:
    """What the user has `given` wins, and the choices fit themselves to it."""
    usual_type = "sac" if scene.is_on_screen else "poca" if scene.has_groups else "ppo"
    trainer_type = given.get("trainer_type") or usual_type
    plain = _checked(given | {"trainer_type": trainer_type}, given)
    rules = [
        *_schedule(scene),
        *(_off_policy(scene) if trainer_type == "sac" else _on_policy(scene, plain)),
        *_network(scene.spec),
        *_teams(scene),
        *(_rewards(scene.spec, play) if play else ()),
    ]
    if scene.is_on_screen:  # the later of two choices for a setting stands
        rules = list({one.path: one for one in [*rules, *_pixel_preset(scene.spec, plain)]}.values())
    if plain.is_plugin:  # its author knows its hyperparameters best
        rules = [choice for choice in rules if choice.path[0] != "hyperparameters"]
    choices = [choice for choice in rules if not _is_given(choice.path, given)]
    # Naming another reward signal would otherwise turn the game's own off.
    tree: Tree = {"reward_signals": {"extrinsic": {}}}
    for choice in choices:
        tree = merged(tree, nested(choice.path, choice.value, "the automatic settings"))
    return _checked(merged(tree, given), given), choices


def _schedule(scene: Scene) -> Iterator[Choice]:
    reason = "at least 2,000 decisions for each agent; Ctrl+C stops sooner"
    yield _choice("max_steps", max(500_000, 2000 * scene.agents), reason)
    yield _choice("summary_freq", min(max(2000 * scene.agents, 5000), 100_000), "time for episodes to end")


def _on_policy(scene: Scene, plain: BehaviorSettings) -> Iterator[Choice]:
    """`plain` has only what the user has given."""
    spec, sequence_length, hyper = scene.spec, plain.sequence_length, plain.hyperparameters
    smallest = 512 if _image_sides(spec) else 2048 if _is_large(spec) else 1024
    buffer_size = _power_of_two(min(max(smallest, 32 * scene.agents, 16 * sequence_length), 65536))
    reason = f"frequent updates, but 32 decisions or more for each of {scene.agents:,} agents"
    if "buffer_size" in hyper.model_fields_set:
        buffer_size = hyper.buffer_size
    elif "batch_size" in hyper.model_fields_set and _MINIBATCHES * hyper.batch_size > buffer_size:
        buffer_size, reason = _MINIBATCHES * hyper.batch_size, f"{_MINIBATCHES} minibatches"
    yield _choice("buffer_size", buffer_size, reason)
    batch_size = max(buffer_size // _MINIBATCHES, sequence_length)
    yield _choice("batch_size", batch_size, f"{_MINIBATCHES} minibatches in a buffer")
    yield _learning_rate(spec)
    if not spec.action_spec.discrete_branches:
        yield _choice("beta", 0.001, "continuous actions need little push to explore")
    if _image_sides(spec) or _is_large(spec):
        yield _choice("lambd", 0.9, "leans on the critic, which steadies small updates")
    else:
        yield _choice("num_epoch", 5, "passes over the buffer cost a small network little")


def _off_policy(scene: Scene) -> Iterator[Choice]:
    yield _choice("buffer_size", 50_000 if _image_sides(scene.spec) else 500_000, "what memory allows")
    yield _choice("batch_size", 256, "steady gradients")
    yield _choice("steps_per_update", min(scene.agents, 20), "about one update for each exchange")
    yield _choice("init_entcoef", 0.1, "so that randomness does not outweigh small rewards")
    yield _learning_rate(scene.spec)


def _pixel_preset(spec: BehaviorSpec, plain: BehaviorSettings) -> Iterator[Choice]:
    """The same as configs/pixels.yaml."""
    yield _choice("summary_freq", 1000, "steps come slowly")
    yield _choice("checkpoint_interval", 20_000, "about every half hour")
    yield _choice("normalize", False, "the last action has the right scale")
    if not _encoder_for_small_images(spec):
        yield _choice("vis_encode_type", "standardized", "copes with dark and dull pictures")
    if plain.trainer_type == "sac":
        yield _choice("trainer_type", "sac", "learns from each step many times")
        yield _choice("buffer_size", 100_000, "a few hours of play")
        yield _choice("batch_size", max(32, 4 * plain.sequence_length), "many small updates")
        yield _choice("buffer_init_steps", 500, "some random play first")
        yield _choice("steps_per_update", 0.5, "or as many updates as the processor has time for")
        yield _choice("learning_rate", 0.0003, "steady at this many updates")
        yield _choice("tau", 0.1, "rewards spread back quickly")
        yield _choice("image_shift", 1, "so that pictures are not learned by heart")
        yield _choice("num_layers", 1, "the image encoder does most of the work")
        yield _choice("gamma", 0.97, "about the next 30 steps count; raise it for rewards that come later")


def _learning_rate(spec: BehaviorSpec) -> Choice:
    if _image_sides(spec) or _is_large(spec):
        return _choice("learning_rate", 0.0005, "as high as a network of this size stands")
    return _choice("learning_rate", 0.001, "a small network stands a high rate")


def _network(spec: BehaviorSpec) -> Iterator[Choice]:
    if _vector_size(spec):
        yield _choice("normalize", True, "so that observations may have any scale")
    if _is_large(spec):
        yield _choice("hidden_units", 256, "many observations or actions")
    if encoder := _encoder_for_small_images(spec):
        yield _choice("vis_encode_type", encoder, "an image is too small for the usual encoder")
    if any(sensor.observation_type == ObservationType.GOAL_SIGNAL for sensor in spec.observation_specs):
        yield _choice("goal_conditioning_type", "none", "the goal is a plain observation, which is quicker")


def _teams(scene: Scene) -> Iterator[Choice]:
    if scene.has_groups:
        yield _choice("trainer_type", "poca", "agents are in groups, which share a reward")
    if scene.has_rivals:
        yield _choice("self_play.save_steps", 20_000, "several Team Ids, so each plays earlier selves")


def _rewards(spec: BehaviorSpec, play: Play) -> Iterator[Choice]:
    if play.time_limit and play.time_limit < 100:
        gamma = round(1 - 1 / max(play.time_limit, 10), 3)
        yield _choice("gamma", gamma, f"episodes last at most {play.time_limit} decisions")
    elif play.is_graded_throughout:
        yield _choice("gamma", 0.97, "every step is graded, so the near future tells most")
    if play.has_no_lead:
        reason = f"no action changed the reward in {play.steps:,} steps, so novelty is rewarded too"
        yield _choice("reward_signals.curiosity.strength", 0.3, reason)
        yield _choice("reward_signals.curiosity.gamma", 0.9, "novelty nearby counts most")
        yield _choice("reward_signals.curiosity.learning_rate", 0.003, "what has been seen soon bores")
        network = "reward_signals.curiosity.network_settings"
        yield _choice(f"{network}.hidden_units", 64, "a small model will do")
        if _vector_size(spec):
            yield _choice(f"{network}.normalize", True, "as for the policy")
        if encoder := _encoder_for_small_images(spec):
            yield _choice(f"{network}.vis_encode_type", encoder, "as for the policy")


def _choice(key: str, value: Any, reason: str) -> Choice:
    return Choice(MOVED.get(key) or tuple(key.split(".")), value, reason)


def _vector_size(spec: BehaviorSpec) -> int:
    return sum(sensor.shape[0] for sensor in spec.observation_specs if len(sensor.shape) == VECTOR)


def _image_sides(spec: BehaviorSpec) -> list[int]:
    return [min(sensor.shape[1:]) for sensor in spec.observation_specs if len(sensor.shape) == IMAGE]


def _is_large(spec: BehaviorSpec) -> bool:
    return _vector_size(spec) > _MANY_OBSERVATIONS or spec.action_spec.continuous_size > _MANY_ACTIONS


def _encoder_for_small_images(spec: BehaviorSpec) -> str | None:
    side = min(_image_sides(spec), default=math.inf)
    if side >= SMALLEST_IMAGE["simple"]:
        return None
    return "match3" if side >= SMALLEST_IMAGE["match3"] else "fully_connected"


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _is_given(path: Sequence[str], given: Any) -> bool:
    """Also true inside a section that is set to null."""
    if not path or not isinstance(given, dict):
        return True
    return path[0] in given and _is_given(path[1:], given[path[0]])


def _checked(tree: Tree, given: Tree) -> BehaviorSettings:
    try:
        return BehaviorSettings.model_validate(tree)
    except ValidationError as error:
        raise problems.explain(error, {"default_settings": given}, within=["default_settings"]) from None
