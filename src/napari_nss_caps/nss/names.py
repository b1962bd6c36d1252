"""The choices and sizes that the statistics accept. Free of torch, so that widgets can ask."""

from collections.abc import Collection, Sequence
from numbers import Integral

from napari_nss_caps.core.errors import InputError

CHANNELS = ("L", "a", "b", "range")
DIRECTIONS = ("horizontal", "vertical")
BOUNDARIES = ("reflect", "periodic")
PYRAMID_KINDS = ("steerable", "spatial", "laplacian", "gaussian")
SPATIAL_ORIENTATIONS = (1, 2, 4, 6)
MAP_TITLES = {
    "correlation": "Neighbour correlation, mean over orientations",
    "shape": "BGGD shape β (1 is Gaussian, 0.5 Laplacian)",
    "amplitude": "Sine amplitude A",
    "exponent": "Sine exponent \N{GREEK SMALL LETTER GAMMA}",
    "offset": "Sine offset c",
    "rmse": "Sine fit: root-mean-square error",
    "r_squared": "Sine fit: variance explained",
    "orientation": "Direction of strongest correlation (degrees, y down)",
    "strength": "Strength of that direction (0 to 1)",
}
MAP_NAMES = tuple(MAP_TITLES)
MAX_ORIENTATIONS = 180
PAPER_SCALES = 5


def max_scales(shape: Sequence[int]) -> int:
    """Give the most scales that fit an image: the coarsest band keeps 8 samples a side."""
    return max(0, int(min(shape[:2])).bit_length() - 3)


def default_scales(shape: Sequence[int]) -> int:
    """Give five scales, or as many as fit."""
    return min(PAPER_SCALES, max_scales(shape))


def checked_scales(shape: Sequence[int], scales: int | None, name: str = "scales") -> int:
    """Give the number of scales to use for an image of `shape`."""
    most, size = max_scales(shape), f"{shape[1]} x {shape[0]} pixels"
    if most == 0:
        raise InputError(f"image: {size} is too small for one scale. It needs at least 8 x 8.")
    if scales is None:
        return default_scales(shape)
    return checked_count(scales, name, 1, most, f" for an image of {size}")


def checked_channels(names: Sequence[str] | str) -> tuple[str, ...]:
    """Give one or more channel names, once each."""
    chosen = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    for name in chosen or [None]:
        check_choice(name, "channel", CHANNELS)
    return chosen


def checked_count(value: object, name: str, low: int, high: int, context: str = "") -> int:
    """Give `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name}: expected a whole number from {low} to {high}{context}, got {value!r}."
        )
    return int(value)


def check_choice(value: object, name: str, choices: Collection[object]) -> None:
    """Refuse a `value` that is none of `choices`."""
    if value not in tuple(choices):
        raise InputError(f"{name}: expected one of {', '.join(map(str, choices))}, got {value!r}.")
