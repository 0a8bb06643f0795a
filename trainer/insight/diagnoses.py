"""Notices what is wrong with a game or a run, and says so once, with the evidence and the fix.

docs/diagnoses.md lists the conditions.
"""

import math
import statistics
from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mlagents_envs.base_env import ObservationSpec

from trainer import events, metrics
from trainer.config.behavior import BehaviorSettings
from trainer.config.sensors import IMAGE, VECTOR
from trainer.config.settings import RunSettings
from trainer.insight.trend import WINDOW, Trend
from trainer.text import quoted

_FEWEST_SAMPLES = 16
_FEWEST_DECISIONS = 100  # by an agent, before a run that ends can tell anything of its episodes
_HUGE = 100.0
_STEPS_WITHOUT_REWARD = 20_000
_PATIENCE_WITH_CURIOSITY = 5
_SATURATED_SHARE = 0.9
_UPDATES_JUDGED, _UPDATES_BEFORE_JUDGING = 10, 30
_COLLAPSED_SHARE, _COLLAPSED_CONTINUOUS = 0.1, -1.0  # of the most that branches can have; nats
_UNEXPLAINED = 0.05
# The advice below is worded for Unity.
_IN_PYTHON_GAMES = {
    "call EndEpisode() or set the agent's Max Step": "have step() return terminated or truncated",
    "AddReward() is called, before EndEpisode()": "step() returns a reward",
    "OnEpisodeBegin()": "reset()",
    ", and that Max Step is well above the Decision Period": "",
    "written in CollectObservations(), and for rays the tags, layers and length": "updated in step()",
    "its camera faces something lit, and that the game has no -nographics": "the game renders",
    "its camera or RenderTexture is still drawn, and the window is not minimized": "step() draws it anew",
}
_IN_SCREEN_GAMES = {
    "call EndEpisode() or set the agent's Max Step": "give a detector 'ends: true', or set time_limit",
    "AddReward() is called, before EndEpisode()": "a detector pays, and what trainer check says it reads",
    "OnEpisodeBegin()": "'reset'",
    ", and that Max Step is well above the Decision Period": "",
    "its camera faces something lit, and that the game has no -nographics": "'region' is on the game",
    "its camera or RenderTexture is still drawn, and the window is not minimized": "the keys reach the game",
}


class Diagnosis(NamedTuple):
    kind: str
    behavior: str  # empty if it is about the game
    text: str
    subject: str = ""  # such as the sensor, if there can be several of this kind


class Doctor:
    """Each method returns only what has not been said before."""

    def __init__(self, settings: RunSettings, steps_without_reward: int = _STEPS_WITHOUT_REWARD) -> None:
        self._settings = settings
        self._steps_without_reward = steps_without_reward
        self._cases: dict[str, _Case] = {}
        self._said: set[tuple[str, str, str]] = set()

    def trend(self, behavior: str) -> Trend:
        return self._cases[behavior].trend

    def examine(self, event: events.Event) -> list[Diagnosis]:
        found: Iterator[Diagnosis] = iter(())
        match event:
            case events.BehaviorAppeared(name):
                self._cases[name] = _Case(event, self._settings, self._steps_without_reward)
            case events.EpisodesCompleted(name):
                found = self._cases[name].after_episodes(event)
            case events.SummaryDue(name):
                found = self._cases[name].at_summary(event)
            case events.Sampled(name):
                found = self._cases[name].after_sampling(event)
            case events.Updated(name, figures) if figures:
                found = self._cases[name].after_update(figures)
        return self._unsaid(found)

    def examine_waiting(
        self, since_start: float, since_connecting: float | None, behaviors: Collection[str]
    ) -> list[Diagnosis]:
        """Times are in seconds, and infinite at the end of a run."""
        return self._unsaid(self._waiting(since_start, since_connecting, behaviors))

    def _waiting(
        self, since_start: float, since_connecting: float | None, behaviors: Collection[str]
    ) -> Iterator[Diagnosis]:
        env = self._settings.env_settings
        patience = env.timeout_wait / 2
        if since_connecting is None and since_start > patience:
            advice = (
                "Press Play. If you have, check that the scene has an agent, and that Project Settings > "
                "ML-Agents has Connect to Trainer ticked, with the port above."
                if env.is_launched_by_hand
                else "Check that its first scene has an agent, and that no dialog or firewall holds it up."
            )
            yield Diagnosis("not connected", "", f"No game has connected. {advice}")
        elif since_connecting is not None and since_connecting > patience / 2 and not behaviors:
            if env.screen_file and since_start < math.inf:  # it says for itself what it is waiting for
                return
            text = (
                "The game has yet to return from its constructor or its first reset(). Its log may say why."
                if env.is_python_game
                else "The game was never played. Bring its window to the front, with no menu or ending shown."
                if env.screen_file
                else "The game has connected, but no agent has asked for a decision. An agent needs a "
                "Decision Requester, or a call to RequestDecision(), and Behavior Type 'Default'."
            )
            yield Diagnosis("no decisions", "", text)
        elif since_connecting is not None and since_connecting > patience and behaviors:
            for name in (name for name in self._settings.behaviors if name not in behaviors):
                yield Diagnosis(
                    "absent behavior",
                    name,
                    f"The config names '{name}', but only {quoted(behaviors)} appeared in the game. If its "
                    "agents should be playing, check their Behavior Name, and that Behavior Type is "
                    "'Default'.",
                )

    def _unsaid(self, found: Iterator[Diagnosis]) -> list[Diagnosis]:
        new = [one for one in found if (one.kind, one.behavior, one.subject) not in self._said]
        self._said.update((one.kind, one.behavior, one.subject) for one in new)
        return new


class _Case:
    """What is known about one behavior."""

    def __init__(self, first: events.BehaviorAppeared, run: RunSettings, steps_without_reward: int) -> None:
        self.trend = Trend()
        self._name, self._spec, self._start_step = first.behavior, first.spec, first.progress.step
        self._run, self._engine = run, run.engine_settings
        self._steps_without_reward = steps_without_reward
        has_lessons = any(len(one.curriculum) > 1 for one in (run.environment_parameters or {}).values())
        # Otherwise a reward that does not rise is no sign of trouble.
        self._should_improve = first.is_untrained and not (self._settings.self_play or has_lessons)
        self._episodes_at_summary = self._one_step_count = self._update_count = 0
        self._has_reward = False
        self._varied_sensors: set[int] = set()
        self._explained: deque[float] = deque(maxlen=_UPDATES_JUDGED)

    @property
    def _settings(self) -> BehaviorSettings:
        """Automatic ones change at the first update."""
        return self._run.find_behavior(self._name) or BehaviorSettings()

    def after_episodes(self, event: events.EpisodesCompleted) -> Iterator[Diagnosis]:
        self.trend.add(event.episodes)
        self._one_step_count += sum(episode.length == 1 for episode in event.episodes)
        self._has_reward |= any(e.reward or e.group_reward or e.last_reward for e in event.episodes)
        if self.trend.count >= 2 * WINDOW and self._one_step_count >= 0.99 * self.trend.count:
            yield self._found(
                "one-step episodes",
                f"{self._one_step_count:,} of {self.trend.count:,} episodes lasted one decision. Unless "
                "that is the task, check that OnEpisodeBegin() undoes what ends an episode, and that Max "
                "Step is well above the Decision Period.",
            )

    def at_summary(self, event: events.SummaryDue) -> Iterator[Diagnosis]:
        had_episodes, self._episodes_at_summary = (
            self.trend.count > self._episodes_at_summary,
            self.trend.count,
        )
        steps, playing = event.progress.step - self._start_step, event.open_episodes
        self._has_reward |= playing.has_reward
        every = self._settings.summary_freq
        # The first summary after a resume may cover only a few steps.
        has_just_resumed = self._start_step > 0 and steps < every
        ends_too_soon = event.is_last and playing.longest < _FEWEST_DECISIONS
        if playing.agents and not (had_episodes or has_just_resumed or ends_too_soon):
            agents = "1 agent is" if playing.agents == 1 else f"{playing.agents:,} agents are"
            evidence = (
                f"{agents} mid-episode, for up to {playing.longest:,} decisions, with a "
                f"mean reward of {playing.mean_reward:.4g} so far."
            )
            if not event.counts.episodes:
                yield self._found(
                    "endless episodes",
                    f"No episode has ever ended: {evidence} If they should have by now, call EndEpisode() or "
                    "set the agent's Max Step. Learning goes on, but Mean Reward needs completed episodes.",
                )
            elif not event.is_last:
                yield self._found(
                    "long episodes",
                    f"No episode ended since the last summary: {evidence} Episodes do end, but are long for "
                    "summary_freq, which counts all agents' steps. That does no harm; for a reward in every "
                    f"summary, raise it to {2 * max(playing.agents * playing.longest, every):,} or so.",
                )
        if not self._has_reward and steps >= self._patience_for_reward(event.is_last):
            yield self._found(
                "no reward",
                f"The reward has been 0 for all {steps:,} steps and {self.trend.count:,} episodes, so there "
                "is nothing to learn from. Check that AddReward() is called, before EndEpisode(). If "
                "success is only rare, reward steps towards it, or add curiosity or demonstrations.",
            )

    def _patience_for_reward(self, is_last: bool) -> float:
        """In steps. Curiosity that the user has not asked for must not hide a reward that is missing."""
        settings = self._settings
        others = set(settings.reward_signals.enabled()) - {"extrinsic"}
        if settings.behavioral_cloning or others - ({"curiosity"} if self._run.is_automatic else set()):
            return math.inf
        return self._steps_without_reward * (_PATIENCE_WITH_CURIOSITY if others and not is_last else 1)

    def after_sampling(self, event: events.Sampled) -> Iterator[Diagnosis]:
        for index, (sensor, sample) in enumerate(
            zip(self._spec.observation_specs, event.sensors, strict=True)
        ):
            if not sample.is_constant:
                self._varied_sensors.add(index)
            if event.count >= _FEWEST_SAMPLES:
                yield from self._about_sensor(sensor, sample, has_varied=index in self._varied_sensors)
        for index, share in enumerate(event.shares_at_a_limit):
            if share >= _SATURATED_SHARE and (stuck := self._evidence_of_being_stuck()):
                yield self._found(
                    "saturated actions",
                    f"Continuous action {index} is at -1 or 1 in {share:.0%} of the steps, and {stuck}. "
                    "Lower learning_rate, and keep observations near -1 to 1 or set 'normalize: true'.",
                )
                break

    def after_update(self, figures: dict[str, float]) -> Iterator[Diagnosis]:
        self._update_count += 1
        if self._settings.is_off_policy or metrics.ENTROPY.tag not in figures:
            return  # SAC holds its own entropy at a target
        if metrics.EXPLAINED_VARIANCE.tag in figures:
            self._explained.append(figures[metrics.EXPLAINED_VARIANCE.tag])
        continuous_size, branches = self._spec.action_spec
        most, entropy = sum(map(math.log, branches)), figures[metrics.ENTROPY.tag]
        has_collapsed = entropy < (_COLLAPSED_CONTINUOUS if continuous_size else _COLLAPSED_SHARE * most)
        if has_collapsed and (stuck := self._evidence_of_being_stuck()):
            yield self._found(
                "collapsed entropy",
                f"The policy has stopped exploring: its entropy is {entropy:.2f}, and {stuck}. Start again "
                "with a higher beta or a lower learning_rate.",
            )
        if self._update_count >= _UPDATES_BEFORE_JUDGING and self._explained and self._has_reward:
            explained = statistics.median(self._explained)
            if explained < _UNEXPLAINED and (stuck := self._evidence_of_being_stuck()):
                yield self._found(
                    "blind critic",
                    f"After {self._update_count} updates the critic cannot foresee the reward: its explained "
                    f"variance is {explained:.2f}, and {stuck}. Check that the agent observes what the "
                    "reward depends on. If that is in the past, add memory or stack observations.",
                )

    def _about_sensor(
        self, sensor: ObservationSpec, sample: events.SensorSample, has_varied: bool
    ) -> Iterator[Diagnosis]:
        name, kind = sensor.name, len(sensor.shape)
        if sample.is_blank:
            flagged = self._engine.no_graphics or self._engine.no_graphics_monitor
            advice = (
                "Cameras see nothing under --no-graphics: leave it out."
                if flagged
                else "Check that its camera faces something lit, and that the game has no -nographics."
            )
            yield self._found("blank camera", f"Each picture from '{name}' is one flat color. {advice}", name)
        elif sample.is_frozen:
            advice = "Check that its camera or RenderTexture is still drawn, and the window is not minimized."
            yield self._found("frozen camera", f"The picture from '{name}' does not change. {advice}", name)
        elif kind != IMAGE and not has_varied:
            shown = ", ".join(f"{value:z.3g}" for value in sample.example.ravel()[:6])
            yield self._found(
                "constant observations",
                f"'{name}' has shown every agent the same values every time: {shown}. Check that they are "
                "written in CollectObservations(), and for rays the tags, layers and length.",
                name,
            )
        is_normalized = kind == VECTOR and self._settings.network_settings.normalize
        if sample.largest > _HUGE and not is_normalized:
            advice = ", or set 'normalize: true' in a new run" if kind == VECTOR else ""
            yield self._found(
                "huge observations",
                f"Value {sample.largest_at} of '{name}' reaches a size of {sample.largest:.4g}, which "
                f"drowns out the others. Divide it to about -1 to 1 in the game{advice}.",
                name,
            )

    def _evidence_of_being_stuck(self) -> str | None:
        trend = self.trend
        if not self._should_improve or trend.since_the_start() in (None, "rising"):
            return None
        first, latest = statistics.fmean(trend.first), statistics.fmean(trend.latest)
        return f"the reward has not clearly risen ({first:.3g} at first, {latest:.3g} now)"

    def _found(self, kind: str, text: str, subject: str = "") -> Diagnosis:
        env = self._run.env_settings
        wording = _IN_PYTHON_GAMES if env.is_python_game else _IN_SCREEN_GAMES if env.screen_file else {}
        for unity, other in wording.items():
            text = text.replace(unity, other)
        return Diagnosis(kind, self._name, f"{self._name}: {text}", subject)
