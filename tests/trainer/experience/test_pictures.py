import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from trainer.experience import pictures

PIXELS = arrays.arrays(np.uint8, arrays.array_shapes(min_dims=4, max_dims=4, max_side=4))


def round_trip(images):
    return pictures.unpacked(pictures.packed(images, {}), images.shape[1:])


@given(PIXELS)
def test_a_camera_is_stored_as_bytes_whether_it_was_compressed_or_not(pixels):
    for sent in (pixels, pixels.astype(np.float32) / 255):
        assert round_trip(sent).dtype == np.uint8 and np.array_equal(round_trip(sent), pixels)


@pytest.mark.parametrize("value", [-0.5, 2.0, 0.1234])
def test_floats_that_are_no_pixels_stay_exact_even_beside_pixels(value):
    grid, camera = np.full((1, 2, 1, 3), value, np.float32), np.ones((1, 2, 1, 3), np.float32)
    planes = np.concatenate([pictures.packed(images, {}) for images in (grid, camera)])
    assert np.array_equal(pictures.unpacked(planes, (2, 1, 3)), np.concatenate([grid, camera]))


def test_a_shift_repeats_the_edge():
    images = np.arange(6).reshape(1, 1, 2, 3).repeat(2, 0)
    moved = pictures.shifted(images, np.array([[0, 1], [-1, -2]]))
    assert moved[:, 0].tolist() == [[[0, 0, 1], [3, 3, 4]], [[5, 5, 5], [5, 5, 5]]]
