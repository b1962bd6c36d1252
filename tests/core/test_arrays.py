import numpy as np
import pytest
import torch

from napari_nss_caps import InputError
from napari_nss_caps.core.arrays import as_image, as_plane
from napari_nss_caps.core.device import resolve_device

RGB = np.random.default_rng(0).integers(0, 256, (6, 7, 3), dtype=np.uint8)
FORMS = {
    "uint16": RGB.astype(np.uint16) * 257,
    "big-endian": (RGB.astype(np.uint16) * 257).astype(">u2"),
    "unit floats": RGB / 255,
    "floats to 255": RGB.astype(np.float32),
    "alpha": np.dstack([RGB, np.zeros((6, 7), np.uint8)]),
    "negative strides": RGB[::-1].copy()[::-1],
    "read-only": np.broadcast_to(RGB, RGB.shape),
    "tensor": torch.from_numpy(RGB),
    "list": RGB.tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_the_same_values(form):
    np.testing.assert_allclose(
        as_image(FORMS[form], device="cpu"), RGB.transpose(2, 0, 1) / 255, 1e-6
    )


@pytest.mark.parametrize("image", [RGB.astype(np.uint16) * 16, RGB * 16.0])
def test_an_ambiguous_scale_asks_for_data_range(image):
    with pytest.raises(InputError, match="data_range"):
        as_image(image)
    torch.testing.assert_close(as_image(image, data_range=255 * 16), as_image(RGB))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((3, 8, 8)), "channels last"),
        (np.zeros((0, 8)), "shape"),
        (np.full((4, 4), np.nan), "NaN"),
        ("photo.jpg", "real numbers"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), "megapixels"),
    ],
)
def test_bad_images_are_refused_by_cause(image, cause):
    with pytest.raises(InputError, match=cause):
        as_image(image)


def test_a_plane_past_the_limit_is_refused_before_it_is_copied():
    with pytest.raises(InputError, match="megapixels"):
        as_plane(np.broadcast_to(0.0, (10**6, 10**6)), "x")


def test_an_absent_device_is_an_error():
    with pytest.raises(InputError, match=r"'cuda:99' is not available.*cpu"):
        resolve_device("cuda:99")
