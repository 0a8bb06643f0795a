"""For `trainer check`: shows a screen game's regions and what its detectors read, and cuts templates."""

import io
import time
from pathlib import Path

from PIL import Image, ImageDraw

from communicator import user_code
from communicator.errors import GameError
from communicator.screen.desktops import open_desktop
from communicator.screen.plan import Plan
from communicator.screen.readers import Reader, cut
from communicator.screen.window import Frame, GameWindow, Obstacle
from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.storage.files import write_atomically
from trainer.text import quoted

_SECONDS_BETWEEN_LOOKS = 0.5  # also time for a window that has just come to the front to be drawn


def preview(plan: Plan, folder: Path, timeout_seconds: float, emit: Emit) -> list[str]:
    """The plain picture comes first, since it is what a region that is wrong gets corrected from."""
    frame = _frame_once_in_front(plan, timeout_seconds, emit)
    picture = Image.fromarray(frame.pixels)
    plain = picture.resize(plan.measured_at or picture.size)
    _save(plain, folder / "screen.png")
    emit(
        Notice(
            f"The picture is {picture.width}x{picture.height}. Measure regions in {folder / 'screen.png'}."
        )
    )
    regions = {"agent": plan.region} | {name: one.region for name, one in plan.detectors.items()}
    drawing = ImageDraw.Draw(picture)
    for name, region in regions.items():
        if region:
            left, top, width, height = frame.scaled(region)
            drawing.rectangle((left, top, left + width - 1, top + height - 1), outline="lime")
            drawing.text(
                (left + 2, top - 12 if top >= 12 else top + height),
                name,
                "lime",
                stroke_width=1,
                stroke_fill="black",
            )
    _save(picture, folder / "regions.png")
    return [
        f"Screen: its regions are drawn in {folder / 'regions.png'}.",
        *(
            f"  Detector '{name}': {_reading(Reader(name, one), frame)}."
            for name, one in plan.detectors.items()
        ),
    ]


def cut_template(plan: Plan, name: str, seconds: float, timeout_seconds: float, emit: Emit) -> str:
    images = {name: one for name, one in plan.detectors.items() if one.image}
    if not ((detector := images.get(name)) and detector.image):
        known = f"It has {quoted(images)}." if images else "Add one, with 'image' and 'region'."
        raise TrainerError(f"The screen file has no image detector '{name}'. {known}")
    if detector.image.exists():
        raise TrainerError(f"{detector.image} exists already. Delete it, or give '{name}' another image.")
    _frame_once_in_front(plan, timeout_seconds, emit)
    emit(Notice(f"Cutting in {seconds:g} s. Make the game show '{name}'."))
    time.sleep(seconds)
    _save(Image.fromarray(cut(_frame_once_in_front(plan, timeout_seconds, emit), detector)), detector.image)
    return f"Wrote {detector.image}. If the game moves behind it, erase that part in an image editor."


def _frame_once_in_front(plan: Plan, timeout_seconds: float, emit: Emit) -> Frame:
    window, said, until = GameWindow(plan, open_desktop()), "", time.monotonic() + timeout_seconds
    while True:
        try:
            frame = window.look_afresh()
            if not said:
                return frame
            said = ""
        except Obstacle as obstacle:
            if time.monotonic() > until:
                raise TrainerError(
                    f"Gave up waiting: {obstacle}. 'window' is the whole title, in which * stands for any "
                    "text."
                ) from None
            if str(obstacle) != said:
                said = str(obstacle)
                emit(Notice(f"Waiting: {said}."))
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _reading(reader: Reader, frame: Frame) -> str:
    detector, started = reader.detector, time.perf_counter()
    try:
        reader.begin_episode()
        value = reader.read(frame)
    except GameError:
        raise
    except Exception as error:  # the user's own
        raise TrainerError(f"'{reader.name}' failed. {user_code.describe_error(error)}") from error
    milliseconds = 1000 * (time.perf_counter() - started)
    if detector.function:
        found = f"returns a reward of {value[0]:g}{', and done' * value[1]}"
    elif detector.bar:
        found = f"{value:.0%} full"
    elif detector.number:
        found = f"reads '{reader.words}', which is {'no number' if value is None else f'{value:g}'}"
    else:
        shown = "shown" if value >= detector.similarity else "not shown"
        words = f"reads '{reader.words}', " if detector.text else ""
        found = f"{words}similarity {value:.2f} of {detector.similarity:g}, so {shown}"
    return f"{found} ({milliseconds:.1f} ms, {'on every frame' if reader.is_quick else 'beside the game'})"


def _save(picture: Image.Image, path: Path) -> None:
    picture.save(file := io.BytesIO(), "PNG")
    write_atomically(path, file.getvalue())
