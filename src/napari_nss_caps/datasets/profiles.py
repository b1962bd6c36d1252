"""Embedded ICC profiles, converted to sRGB by Little CMS."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np

from napari_nss_caps.datasets.threads import threads_for

_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_RELATIVE_COLORIMETRIC = 1
_BLACK_POINT_COMPENSATION = 0x2000


def to_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert grey (H, W), RGB or CMYK (H, W, 4) pixels to grey or RGB in sRGB, in their dtype."""
    space = _SPACES[pixels.shape[2] if pixels.ndim == 3 else 1]
    if profile and space == "gray" and _space_of(profile) == "rgb":
        return to_srgb(np.dstack([pixels] * 3), profile)[..., 1]
    # Viewers, too, ignore a profile that an editor left behind for another colour space.
    if profile and _space_of(profile) == space and pixels.dtype in ("u1", "u2", "f4"):
        if not alters_colours(profile):
            return pixels
        converted = _transform(pixels, profile, space)
        return converted[..., 1] if space == "gray" else converted
    return _without_inks(pixels) if space == "cmyk" else pixels


def alters_colours(profile: bytes | None) -> bool:
    """Tell whether there is a profile, and one that is not sRGB."""
    return bool(profile) and not _is_srgb(profile)


def _without_inks(cmyk: np.ndarray) -> np.ndarray:
    """Give the light that the inks leave, as programs do for CMYK without a profile."""
    import cv2

    rgb = np.empty((*cmyk.shape[:2], 3), cmyk.dtype)
    past_black, scale = ~cmyk[..., 3], 1 / np.iinfo(cmyk.dtype).max
    for channel in range(3):
        rgb[..., channel] = cv2.multiply(~cmyk[..., channel], past_black, scale=scale)
    return rgb


def _space_of(profile: bytes) -> str:
    return profile[16:20].decode("latin-1").strip().lower()


def _transform(pixels: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    """Convert bands of rows side by side, as this takes longer than decoding them did."""
    converted = np.empty((*pixels.shape[:2], 3), pixels.dtype)

    def convert(band: np.ndarray, out: Any) -> None:
        imagecodecs.cms_transform(
            np.ascontiguousarray(band),
            profile,
            imagecodecs.cms_profile("srgb"),
            colorspace=space,
            outcolorspace="rgb",
            intent=_RELATIVE_COLORIMETRIC,
            flags=_BLACK_POINT_COMPENSATION,
            out=out,
        )

    count = min(threads_for(pixels.nbytes), len(pixels))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(convert, np.array_split(pixels, count), np.array_split(converted, count)))
    return converted


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """Tell sRGB's many profiles by what they do, so that their pixels stay exact."""
    if _space_of(profile) != "rgb":
        return False
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    try:
        return bool(np.abs(_transform(probe, profile, "rgb").astype(int) - probe).max() <= 1)
    except imagecodecs.CmsError:
        return False  # Converting the pixels reports what is wrong with it.
