"""Limits on input, checked before memory is allocated for it."""

from napari_nss_caps.core.errors import InputError

MAX_PIXELS = 400_000_000
VOID = 255
"""The label of pixels that belong to no class."""
MAX_CLASSES = 255
"""Labels are bytes, and one value is kept for void."""
MIN_TILE = 64
"""The smallest window, in pixels a side, in which a picture is segmented."""


def check_pixels(height: int, width: int, name: str) -> None:
    """Refuse an image, called `name` in the message, that is past the pixel limit."""
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name}: {width} x {height} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Crop or shrink it."
        )
