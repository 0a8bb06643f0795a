"""Reads the file of a screen game."""

import importlib.util
from pathlib import Path

from pydantic import ValidationError

from communicator.screen.plan import Plan
from trainer.config import problems
from trainer.config.yaml_reader import read_file
from trainer.errors import TrainerError


def read_plan(path: Path) -> Plan:
    if not all(map(importlib.util.find_spec, ("mss", "pynput", "cv2", "rapidocr"))):
        raise TrainerError(
            'Screen games need more libraries. In the trainer\'s folder, run: pip install ".[screen]"'
        )
    tree = read_file(path, "A screen file starts with 'window:' and the title of the game's window.")
    if tree.keys() & {"behaviors", "default_settings"}:
        raise TrainerError(
            f"{path} has learning settings, and 'screen:' takes the file that describes the game. Give each "
            "its own file: trainer-learn CONFIG.yaml --env screen:GAME.yaml"
        )
    try:
        plan = Plan.model_validate(tree)
    except ValidationError as error:
        raise problems.explain(error, tree, schema=Plan, source=str(path)) from None
    for detector in plan.detectors.values():
        if detector.image:
            detector.image = path.absolute().parent / detector.image
    return plan
