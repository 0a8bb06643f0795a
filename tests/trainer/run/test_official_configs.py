"""Each of Unity's example configs trains and exports, on a made-up game shaped like the example."""

import numpy as np
import onnx
import pytest

from communicator.game import DONE
from tests.support.builders import make_spec, make_steps
from tests.support.demos import random_play, write_demo
from tests.support.outside import CORPUS, needs_corpus
from tests.support.training import Training, save
from trainer.config.loading import load_settings
from trainer.config.resolving import check_lessons
from trainer.run import support
from trainer.storage.folder import RunFolder

RAYS = {"continuous": 0, "branches": (5,)}
SOCCER = {"continuous": 0, "branches": (3, 3, 3)}
GAMES = {
    "3DBall": make_spec([8], 2),
    "3DBallHard": make_spec([27, 18], 2),
    "Basic": make_spec([20], 0, (3,)),
    "BigWallJump": make_spec([210, 210, 24], 0, (3, 3, 3, 2)),
    "Crawler": make_spec([126, 32], 20),
    "DungeonEscape": make_spec([360, 10, 1], 0, (7,)),
    "GridFoodCollector": make_spec([(5, 40, 40)], 3, (2,)),
    "FoodCollector": make_spec([49, 4], 3, (2,)),
    "Goalie": make_spec([738], **SOCCER),
    "GridWorld": make_spec([(3, 64, 84), 2], goals=[1], **RAYS),
    "Hallway": make_spec([35, 3], **RAYS),
    "Match3": make_spec([(6, 8, 9)], 0, (127,)),
    "PushBlock": make_spec([105, 105], 0, (7,)),
    "PushBlockCollab": make_spec([(6, 20, 20)], 0, (7,)),
    "Pyramids": make_spec([56, 56, 56, 4], **RAYS),
    "SmallWallJump": make_spec([210, 210, 24], 0, (3, 3, 3, 2)),
    "SoccerTwos": make_spec([264, 72], **SOCCER),
    "Sorter": make_spec([(20, 23), 4], **SOCCER),
    "Striker": make_spec([231, 63], **SOCCER),
    "Visual3DBall": make_spec([(1, 84, 84)], 2),
    "VisualFoodCollector": make_spec([(3, 84, 84), 1], 3, (2,)),
    "Walker": make_spec([243], 39),
}


@needs_corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("official/*.yaml")), ids=lambda path: path.stem)
def test_it_trains_for_a_few_updates_and_exports(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = load_settings(path)
    check_lessons(run)
    behaviors = {name: run.of_behavior(name) for name in run.behaviors}
    specs = {name: GAMES["Match3" if name.startswith("Match3") else name] for name in behaviors}
    for name, settings in behaviors.items():
        support.check_behavior(name, specs[name], settings)
        for demo_path in settings.demo_paths:
            write_demo(tmp_path / demo_path, specs[name], random_play(specs[name], 20))
        # Only the amounts are cut, so that the updates come soon.
        hyper = settings.hyperparameters
        hyper.batch_size, hyper.buffer_size = (
            max(16, settings.sequence_length),
            500 if settings.trainer_type == "sac" else 32,
        )
        settings.time_horizon = min(settings.time_horizon, 4)
        if settings.trainer_type == "sac":
            hyper.buffer_init_steps, hyper.steps_per_update = 0, 2
        if settings.self_play:
            settings.self_play.team_change = 80

    training, random = Training(behaviors, parameters=run.environment_parameters), np.random.default_rng(0)
    for exchange in range(40):
        training.collector.take_orders(0)
        for index, (name, spec) in enumerate(specs.items()):
            for team in (0, 1) if name == "SoccerTwos" else [index]:
                seen = [random.random((8, *sensor.shape)).round() for sensor in spec.observation_specs]
                kind, groups = DONE * (exchange % 5 == 4), np.arange(8) // 2 + 1
                training.respond(
                    make_steps(
                        spec,
                        range(8),
                        kind,
                        random.random(8),
                        seen,
                        group_ids=groups,
                        team=team,
                        behavior=name,
                    )
                )
        if all(training.update_count(name) >= 2 for name in behaviors):
            break
    assert all(np.isfinite(training.metric(tag)).all() for tag in training.metric_tags())
    for name, brain in training.director.brains.items():
        assert training.update_count(name) >= 2
        save(training.learners[name], RunFolder(tmp_path), brain.standing())
        onnx.checker.check_model(RunFolder(tmp_path).model(name), full_check=True)
