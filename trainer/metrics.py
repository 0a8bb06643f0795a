"""What each number means. The console, TensorBoard, docs/metrics.md and `explain` all read this table."""

import re
from typing import NamedTuple

from communicator import timing


class Metric(NamedTuple):
    tag: str  # in TensorBoard; <Word> stands for any name
    unit: str
    meaning: str
    healthy: str
    remedy: str = ""
    label: str = ""  # in the console
    aliases: str = ""  # other trainers' names for it, apart by spaces


REWARD = Metric(
    "Environment/Cumulative Reward",
    "the game's own reward",
    "All that an agent earned in one episode, as a mean over the episodes completed since the last summary.",
    "It rises and then levels off. In self-play it stays near 0: watch the Elo.",
    "If it is flat, play with a Heuristic to see that rewards arrive, and reward steps towards the goal.",
    "Mean Reward",
    "reward ep_rewmean ep_rew_mean eprewmean episode_reward return",
)
REWARD_SPREAD = Metric(
    "Environment/Cumulative Reward_hist",
    "the game's own reward",
    "How those episodes' rewards are spread. The console gives their standard deviation.",
    "It narrows as the agent becomes reliable.",
    "If it stays wide, some episodes may be unwinnable: look at how they start.",
    "Std of Reward",
)
GROUP_REWARD = Metric(
    "Environment/Group Cumulative Reward",
    "the game's own reward",
    "What an agent's group earned in one episode, without members that left early. Shown once there is any.",
    "It rises, except in self-play.",
    "If it is flat, use trainer_type poca, and end rounds with EndGroupEpisode().",
    "Mean Group Reward",
)
EPISODE_LENGTH = Metric(
    "Environment/Episode Length",
    "decisions",
    "The length of a completed episode. Multiply by the Decision Period for physics steps.",
    "It rises if the task is to survive, and falls if it is to arrive.",
    "If it sits at Max Step where the agent should arrive, the agent never finds the goal: start it closer.",
    aliases="ep_lenmean ep_len_mean eplenmean",
)
SUCCESS_RATE = Metric(
    "Environment/Success Rate",
    "0 to 1",
    "The mean of the game's statistic named Success, if it sends 1 or 0 through StatsRecorder at each "
    "ending.",
    "It rises with the reward.",
    "If the reward rises and this does not, the agent earns rewards without doing the task. Close that gap.",
    "Success",
    "success_rate",
)
EVALUATION = Metric(
    "Evaluation/Score",
    "the game's own reward",
    "What a frozen copy of the policy earned on a separate game, with its group's. From trainer.Evaluator.",
    "It follows the training reward.",
    "If it is far lower, the agent has learned something that holds only in the training game. Vary that.",
    aliases="eval/mean_reward",
)
STEPS = Metric(
    "Counters/Agent Steps",
    "decisions",
    "Decisions by this behavior's learning agents, in all games and over all resumes. It is the charts' x "
    "axis, and what max_steps, summary_freq and buffer_size count.",
    "It grows by one for each agent that decides.",
    "If it stands still, no agent asks for decisions: check its Decision Requester.",
    "Step",
    "steps total_timesteps num_timesteps global_step",
)
EXCHANGES = Metric(
    "Counters/Game Exchanges",
    "round trips",
    "How often a game has sent this behavior's agents and waited for actions. Stable-Baselines' "
    "serial_timesteps is the same for one game.",
    "Steps divided by this is the number of agents that decide together. More is quicker.",
    "If that is near 1, copy the training area, so that one exchange serves many agents.",
    aliases="serial_timesteps",
)
EPISODES = Metric(
    "Counters/Episodes",
    "episodes",
    "Completed episodes in all. The console counts those since the last summary.",
    "Some in every summary.",
    "If there are none, call EndEpisode() or set the agent's Max Step; for long episodes, raise "
    "summary_freq.",
    "Episodes",
)
UPDATES = Metric(
    "Counters/Updates",
    "updates",
    "How often the policy has been renewed: for each buffer_size steps, or in SAC for 32 gradient steps.",
    "Hundreds or more in a run.",
    "If there are few, lower buffer_size or raise max_steps.",
    aliases="nupdates n_updates iterations",
)
SECONDS = Metric(
    "Counters/Seconds",
    "seconds",
    "Real time since the behavior's first step, over all resumes.",
    "It leaves out the time between runs.",
    label="Time Elapsed",
    aliases="time_elapsed",
)
SPEED = Metric(
    "Speed/Steps per Second",
    "decisions a second",
    "Agent steps for each second of real time. It is not the game's frame rate, and is never rounded to 0.",
    "Hundreds with cameras, and thousands without.",
    "The three shares below say what holds it back.",
    "steps/s",
    "fps sps speed",
)
GAME_SHARE = Metric(
    "Speed/Game Share",
    "0 to 1",
    "The time in which the trainer had nothing to do but wait for the games and read their messages.",
    "Most of it, in most games.",
    "Put more agents in the scene, or run more copies of a build with --num-envs.",
    "game",
)
ACTING_SHARE = Metric(
    "Speed/Acting Share",
    "0 to 1",
    "The time spent choosing actions and storing steps.",
    "Under a third.",
    "Lower hidden_units, or make the cameras smaller.",
    "acting",
)
LEARNING_SHARE = Metric(
    "Speed/Learning Share",
    "0 to 1",
    "The time in which the games stood waiting for an update. Learning beside them does not count.",
    "Under a half.",
    "Raise batch_size, or for SAC steps_per_update. With cameras or large networks, use a GPU.",
    "learning",
)
LATE_STEPS = Metric(
    timing.LATE,
    "0 to 1",
    "In real time: the share of actions that took longer than a frame. A screen game's frame follows from "
    "its rate; any other's is 1/30 of a second.",
    "Under 0.001.",
    "If it is higher, lower the rate, shrink the window or the detectors' regions, or close other programs.",
    "Late",
)
LATENCY = Metric(
    timing.LATENCY,
    "milliseconds",
    "In real time: the mean time that the trainer took to answer. For a screen game it runs from when the "
    "frame was due until the keys were pressed, so it includes the capture.",
    "A small part of a frame.",
    "If it nears a frame, make the pictures smaller, or lower hidden_units.",
    "Latency",
)
LONGEST_LATENCY = Metric(
    "Real Time/Longest Latency",
    "milliseconds",
    "In real time: the slowest answer since the last summary.",
    "Under two frames.",
    "If it is higher, another program is taking the processor, or memory has run out.",
)
POLICY_LAG = Metric(
    "Real Time/Policy Lag",
    "decisions",
    "In real time: the steps played between handing experience to the learner and acting on what it learned.",
    "For PPO under buffer_size. For SAC tens to hundreds.",
    "If it is higher, lower num_epoch or hidden_units, or use a GPU.",
    "Policy Lag",
)
UNUSED_STEPS = Metric(
    "Real Time/Unused Steps",
    "decisions",
    "In real time: the steps since the last summary that an on-policy learner was too busy to take.",
    "0.",
    "If there are many, lower num_epoch or hidden_units, or use a GPU.",
    "Unused Steps",
)
UPDATES_BEHIND = Metric(
    "Collectors/Policy Lag",
    "updates",
    "With collectors in other processes: how many updates the policy that took a step lacked, on average.",
    "For PPO under 0.5. For SAC up to 2.",
    "If it is higher, one step of all the games is a large part of a buffer: raise buffer_size.",
    "Updates Behind",
)
MOST_UPDATES_BEHIND = Metric(
    "Collectors/Longest Policy Lag",
    "updates",
    "The most that any step's policy lacked since the last summary.",
    "For PPO 1. For SAC a few.",
    "If it is higher, one node is slower than the others, or its network stalls.",
)
ENTROPY = Metric(
    "Policy/Entropy",
    "nats",
    "How random the policy is: for PPO, a mean over continuous actions plus a sum over branches.",
    "It falls slowly, from 1.42 for continuous actions. SAC's settles at -1 for each continuous action, plus "
    "a fifth of each branch's maximum.",
    "If it drops before the reward has risen, raise beta. If it never falls, lower beta.",
    aliases="policy_entropy entropy_loss",
)
APPROXIMATE_KL = Metric(
    "Policy/Approximate KL",
    "nats for each action",
    "PPO: how far an update moves the policy, as a mean over its minibatches and over the actions.",
    "From about 0.001 to 0.05, falling with the learning rate.",
    "If it is higher and the reward jumps about, lower learning_rate. If it is far lower, raise that.",
    aliases="approxkl approx_kl kl",
)
CLIP_FRACTION = Metric(
    "Policy/Clip Fraction",
    "0 to 1",
    "PPO: the share of actions whose probability an update has changed by more than epsilon.",
    "Up to about 0.3.",
    "If it is higher, lower learning_rate or num_epoch.",
    aliases="clipfrac",
)
EXPLAINED_VARIANCE = Metric(
    "Policy/Explained Variance",
    "at most 1",
    "PPO: how much of the differences between returns the critic foresaw. 0 is no better than a constant.",
    "From 0.2 up while the reward rises. Once every episode goes alike it may fall, even far below 0.",
    "If it stays near 0, the observations do not tell what will be rewarded. Add some, or add memory.",
)
ELO = Metric(
    "Self-play/ELO",
    "Elo points",
    "The policy's rating against its own snapshots. 400 points ahead is ten wins to one.",
    "It rises steadily.",
    "If it is flat, check that the winner's last reward is positive and the loser's negative.",
    "ELO",
)
METRICS = (
    REWARD,
    REWARD_SPREAD,
    GROUP_REWARD,
    EPISODE_LENGTH,
    SUCCESS_RATE,
    EVALUATION,
    Metric(
        "Environment/Lesson Number/<Parameter>",
        "lessons, from 0",
        "The lesson that a curriculum is in at the summary.",
        "It steps up. The reward drops when it does.",
        "If it is stuck, the console says what the next lesson needs: lower that threshold.",
        aliases="lesson",
    ),
    STEPS,
    EXCHANGES,
    EPISODES,
    UPDATES,
    SECONDS,
    SPEED,
    GAME_SHARE,
    ACTING_SHARE,
    LEARNING_SHARE,
    LATE_STEPS,
    LATENCY,
    LONGEST_LATENCY,
    POLICY_LAG,
    UNUSED_STEPS,
    UPDATES_BEHIND,
    MOST_UPDATES_BEHIND,
    Metric(
        "Real Time/Gradient Steps per Step",
        "none",
        "SAC in real time: how much learning the machine managed for each decision.",
        "Up to 1 divided by steps_per_update.",
        "If it is far lower, the learner is short of processor time: cap the game's frame rate, or use a "
        "GPU.",
    ),
    Metric(
        "Screen/Interruptions",
        "episodes",
        "Episodes since the last summary that a pause, lost focus, a menu or a bad capture cut short.",
        "Few.",
        "They count in the mean reward with what they had earned. The console names each cause.",
    ),
    Metric(
        "Screen/Paid by <Detector>",
        "the game's own reward",
        "What one detector of a screen game paid in an episode, as a mean.",
        "It matches what you see happen.",
        "If it does not, look at its region and reading with trainer check.",
    ),
    ENTROPY,
    APPROXIMATE_KL,
    CLIP_FRACTION,
    EXPLAINED_VARIANCE,
    Metric(
        "Policy/Extrinsic Reward",
        "reward times strength",
        "An episode's reward plus its group's, as learning weighs it.",
        "It follows the cumulative reward.",
    ),
    Metric(
        "Policy/<Signal> Reward per Step",
        "reward times strength",
        "What curiosity, RND or GAIL adds to each step.",
        "Over an episode it comes to less than the game's own reward for success.",
        "If it is more, the agent would rather wander than finish: lower that signal's strength.",
    ),
    Metric(
        "Policy/<Signal> Value Estimate",
        "reward times strength",
        "The discounted reward that the critic expects from a step on. Extrinsic is the game's own.",
        "It follows the reward, a little later.",
        "If it grows without end while the reward does not, lower gamma or learning_rate.",
    ),
    Metric(
        "Policy/<Signal> Baseline Estimate",
        "reward times strength",
        "POCA: what the critic expects, knowing the teammates' actions but not the agent's.",
        "Close to the value estimate.",
    ),
    Metric(
        "Policy/Learning Rate",
        "none",
        "The size of a gradient step, as scheduled.",
        "With the linear schedule it reaches 0 at max_steps.",
        "If it runs out while the reward still rises, raise max_steps.",
        aliases="lr current_lr",
    ),
    Metric(
        "Policy/Epsilon",
        "0 to 1",
        "PPO: how much one update may change an action's probability, as scheduled.",
        "From 0.1 to 0.3.",
        aliases="clip_range cliprange",
    ),
    Metric(
        "Policy/Beta",
        "none",
        "PPO: the weight of the bonus for acting randomly, as scheduled.",
        "From 0.00001 to 0.03.",
    ),
    Metric(
        "Policy/<Kind> Entropy Coeff",
        "reward for each nat",
        "SAC's temperature, for continuous or discrete actions: the bonus for acting randomly.",
        "It falls until entropy is at its target.",
        "If learning starts only once it has fallen, lower init_entcoef.",
        aliases="ent_coef alpha temperature",
    ),
    Metric(
        "Losses/Policy Loss",
        "none",
        "PPO: the clipped objective, negated. SAC: the value of its choices plus their entropy's worth, "
        "negated.",
        "PPO's stays slightly below 0, and SAC's falls as the reward rises. Neither is a score.",
        aliases="policy_gradient_loss pg_loss actor_loss",
    ),
    Metric(
        "Losses/Value Loss",
        "reward squared",
        "PPO: the critic's error.",
        "It rises while the reward does, and falls after.",
        "If it stays high, look at the explained variance.",
        aliases="vf_loss",
    ),
    Metric(
        "Losses/Baseline Loss", "reward squared", "POCA: the baseline's error.", "At or below the value loss."
    ),
    Metric(
        "Losses/Q<Number> Loss",
        "reward squared",
        "SAC: the error of each of its two critics.",
        "It levels off, alike for both.",
        "If it grows without end, lower learning_rate or gamma.",
        aliases="qf1_loss qf2_loss critic_loss",
    ),
    Metric(
        "Losses/Curiosity Forward Loss",
        "none",
        "Curiosity's error in guessing a step's outcome.",
        "It falls, and rises when something new is found.",
        "If it never falls, something random holds the agent's interest. Take it out of the observations.",
    ),
    Metric(
        "Losses/Curiosity Inverse Loss",
        "none",
        "Curiosity's error in guessing the action from its outcome.",
        "It falls.",
        "If it does not, actions barely change the observations. Raise the Decision Period.",
    ),
    Metric(
        "Losses/RND Loss",
        "none",
        "RND's error in copying a random network.",
        "It falls, and rises when something new is found.",
        "If it is near 0 at once, lower RND's learning_rate.",
    ),
    Metric(
        "Losses/Pretraining Loss",
        "none",
        "Cloning's error on the demonstrated actions.",
        "It falls.",
        "If it does not, the demonstrations disagree with each other, or use what the agent cannot observe.",
    ),
    Metric(
        "Policy/GAIL <Player> Estimate",
        "0 to 1",
        "The judge's belief that a demonstrated step (Expert), or the agent's (Policy), is an expert's.",
        "They part, and then meet at 0.5 when it cannot tell.",
        "If they stay at 1 and 0, add behavioral_cloning or use_vail.",
    ),
    Metric("Losses/GAIL Loss", "nats", "The judge's error.", "It nears 1.39 as the agent imitates better."),
    Metric("Policy/GAIL Grad Mag Loss", "none", "The judge's penalty for steep verdicts.", "Near 0."),
    Metric("Losses/GAIL KL Loss", "nats", "VAIL: how much the judge sees.", "It settles at 0.5."),
    Metric("Policy/GAIL Beta", "none", "VAIL: the price put on what the judge sees.", "It levels off."),
    ELO,
    Metric(
        "Self-play/<Outcome> Rate",
        "0 to 1",
        "The learning team's wins, draws and losses since the last summary.",
        "Somewhat more wins than losses.",
        "If nearly all are draws, make it easier to score, or raise Max Step.",
        aliases="won drew lost",
    ),
    Metric("Is Training", "none", "Always 1, for the tools that read it.", "1."),
)


def metric_of(tag: str) -> Metric | None:
    """None for a game's own statistic."""
    exact = (metric for metric in METRICS if metric.tag == tag)
    alike = (m for m in METRICS if re.fullmatch(re.sub("<.*>", ".+", re.escape(m.tag)), tag))
    return next(exact, None) or next(alike, None)


def explanation(metric: Metric) -> list[str]:
    """As paragraphs."""
    return [
        metric.meaning,
        f"Unit: {metric.unit}.",
        f"Healthy: {metric.healthy}",
        *([metric.remedy] if metric.remedy else []),
    ]
