"""Limits on input, checked before memory is allocated for it."""

from napari_nss_caps.core.errors import InputError

MAX_PIXELS = 400_000_000
MAX_FILE_BYTES = 8 * 2**30
"""Of an image or an array."""
MAX_LIST_BYTES = 64 * 2**20
"""Of a split list."""
MAX_TEXT_BYTES = 16 * 2**20
"""Of any other text: XML, JSON, a class list or a calibration."""
MAX_XML_DEPTH = 64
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
