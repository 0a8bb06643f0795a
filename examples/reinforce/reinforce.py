"""REINFORCE (Williams 1992) as a plugin. Install this folder, and use `trainer_type: reinforce`."""

import torch

import trainer
from trainer.networks.actor import Actor


class Reinforce(trainer.Algorithm):
    class Hyperparameters(trainer.Hyperparameters):
        buffer_size: int = 2048
        learning_rate: float = 5e-3
        entropy_weight: float = 0.01

    def __init__(self, actor: Actor, hyperparameters: Hyperparameters) -> None:
        super().__init__(actor, hyperparameters)
        self.optimizer = torch.optim.Adam(actor.parameters())

    def update(self, experience: trainer.Experience) -> dict[str, float]:
        returns = discounted(experience.rewards, experience.is_last, experience.gamma)
        advantages = (returns - returns.mean()) / (returns.std() + 1e-8)
        log_probs, entropy = experience.policy(torch.arange(len(experience)))
        loss = -(log_probs * advantages).mean() - self.hyperparameters.entropy_weight * entropy

        self.optimizer.param_groups[0]["lr"] = experience.learning_rate
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return {"Losses/Policy Loss": loss.item(), "Policy/Entropy": entropy.item()}


def discounted(rewards: torch.Tensor, is_last: torch.Tensor, gamma: float) -> torch.Tensor:
    """With no critic, a return simply stops where its trajectory does."""
    returns, later = [], 0.0
    for reward, stops in zip(reversed(rewards.tolist()), reversed(is_last.tolist()), strict=True):
        later = reward + (0.0 if stops else gamma * later)
        returns.append(later)
    return rewards.new_tensor(returns[::-1])
