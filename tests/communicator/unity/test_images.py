import io

import numpy as np
import pytest
from PIL import Image

from communicator.errors import GameError
from communicator.unity.images import PngDecoder
from tests.support.recorder import decode_capture

ROWS, COLUMNS = np.mgrid[:6, :8]
PICTURE = np.stack([10 + 40 * ROWS, 5 + 30 * COLUMNS, np.full((6, 8), 200)])


def decode_png(data, shape, channel_mapping):
    return PngDecoder(shape, channel_mapping).decode([data])[0]


def png(color):
    file = io.BytesIO()
    Image.new("RGB", (2, 1), color).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "version"),
    [("visual", None), ("visual_sdk2", None), ("visual_sdk3", None), ("visual_sdk4_develop", "4.0.1")],
)
def test_every_package_layout_decodes_to_the_same_picture(name, version):
    steps = decode_capture(name, version)[0].steps[1]
    pictures = {
        (values.dtype.name, values.shape[1]): values[0] for values in steps.observations if values.ndim == 4
    }
    assert np.array_equal(pictures["uint8", 3], PICTURE)
    assert np.array_equal(pictures["uint8", 6][3:], PICTURE)
    np.testing.assert_allclose(pictures["uint8", 1][0], PICTURE.mean(0), atol=0.5)
    np.testing.assert_allclose(pictures["float32", 3] * 255, PICTURE, atol=1e-3)


def test_planes_that_share_a_channel_are_averaged_and_minus_one_is_dropped():
    assert decode_png(png((10, 20, 60)) + png((7, 8, 9)), (2, 1, 2), [0, 0, 0, 1, -1, -1])[
        :, 0, 0
    ].tolist() == [30, 7]


def test_planes_that_a_young_stack_lacks_are_black_and_come_first():
    assert decode_png(png((1, 2, 3)), (6, 1, 2), range(6))[:, 0, 0].tolist() == [0, 0, 0, 1, 2, 3]


@pytest.mark.parametrize(("data", "shape"), [(b"junk", (3, 1, 2)), (png((0, 0, 0)), (3, 5, 5))])
def test_a_bad_picture_is_an_error_for_the_user(data, shape):
    with pytest.raises(GameError, match="picture"):
        decode_png(data, shape, [])


def test_frames_that_a_stack_repeats_are_the_same_frames():
    decoder, frames = PngDecoder((2, 1, 2), [0, 0, 0, 1, 1, 1]), [png((value,) * 3) for value in range(5)]
    for now in range(3):
        stacks = [frames[now] + frames[now + 1], frames[now + 1] + frames[now + 2]]
        assert decoder.decode(stacks)[:, :, 0, 0].tolist() == [[now, now + 1], [now + 1, now + 2]]
