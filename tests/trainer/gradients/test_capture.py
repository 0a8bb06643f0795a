import pytest
import torch

from tests.support import accelerator
from tests.support.accelerator import needs_cuda
from tests.support.every_feature import for_every_algorithm, trained, with_and_without_memory
from trainer.algorithms import cloning, ppo, sac
from trainer.gradients import capture
from trainer.gradients.capture import CapturedStep, captured
from trainer.networks.hyper import HyperLayer
from trainer.rewards import signals

CUDA = torch.device("cuda")


def wrap_every_step(monkeypatch, wrap):
    for module in (cloning, ppo, sac, signals):
        monkeypatch.setattr(module, "captured", wrap)


@for_every_algorithm
@with_and_without_memory
def test_no_gradient_step_reaches_across_to_the_cpu(algorithm, memory, tmp_path, monkeypatch):
    stand_in, crossings = accelerator.Accelerator(), []

    def watched(step, *_):
        def run(*arguments):
            before, random_state = stand_in.crossings, torch.get_rng_state()
            figures = step(*arguments)
            crossings.append(stand_in.crossings - before)
            assert torch.equal(random_state, torch.get_rng_state())
            return figures

        return run

    wrap_every_step(monkeypatch, watched)
    with stand_in:
        trained(algorithm, memory, accelerator.DEVICE, tmp_path)
    assert len(crossings) > 20 and not any(crossings) and stand_in.crossings


@needs_cuda
@for_every_algorithm
@with_and_without_memory
def test_captured_steps_learn_what_plain_ones_do(algorithm, memory, tmp_path, monkeypatch):
    steps = []

    def kept(*arguments):
        steps.append(captured(*arguments))
        return steps[-1]

    def learned():
        falling = {"max_steps": 150, "learning_rate_schedule": "linear", "learning_rate": 3e-3}
        training = trained(algorithm, memory, CUDA, tmp_path, **falling)
        return {tag: training.metric(tag) for tag in training.metric_tags()}

    wrap_every_step(monkeypatch, kept)
    with_graphs = learned()
    assert sum(bool(step.graphs) for step in steps) >= (3 if memory else 5)
    monkeypatch.setattr(capture, "_MOST_GRAPHS", 0)
    for tag, values in learned().items():
        assert with_graphs[tag] == pytest.approx(values, rel=1e-3, abs=1e-5), tag


@needs_cuda
def test_a_captured_step_runs_once_a_call_with_that_calls_arguments():
    total = torch.zeros((), device=CUDA)
    step = CapturedStep(lambda values, factor: total.add_(values.sum() * factor) + 0, CUDA)
    sizes = [2, 2, 2, 3, 2, 3, 3, 3]
    figures = [step(torch.ones(size, device=CUDA), float(call)) for call, size in enumerate(sizes)]
    assert torch.stack(figures).tolist() == [0, 2, 6, 15, 23, 38, 56, 77]
    assert len(step.graphs) == 2


@needs_cuda
@pytest.mark.parametrize(("width", "is_captured"), [(128, True), (129, False)])
def test_a_network_may_defy_capture(width, is_captured):
    assert (captured(print, HyperLayer(width, width, 2).to(CUDA)) is not print) == is_captured
