"""Which pixel value is white. Free of torch, so that readers and widgets can ask."""

import math

from napari_nss_caps.core.errors import InputError


def white_level(dtype: str, low: float, high: float, data_range: float | None = None) -> float:
    """Give the value of white in an image of `dtype` whose values span `low` to `high`.

    Raises:
        InputError: If the values fit no usual scale and `data_range` does not say.
    """
    if data_range is not None:
        if not (math.isfinite(data_range) and data_range > 0):
            raise InputError(f"data_range: expected a positive number, got {data_range!r}.")
        return float(data_range)
    if dtype == "uint8":
        return 255.0
    if dtype == "bool" or low == high == 0:
        return 1.0
    if dtype == "uint16":
        if high > 4095:
            return 65535.0
    elif "float" in dtype and low >= -0.05 and high <= 1.05:
        return 1.0
    elif low >= -0.05 * 255 and 32 <= high <= 255:
        return 255.0
    raise InputError(
        f"image: its {dtype} values run from {low:g} to {high:g}, which does not show what value "
        "is white. Give that value as data_range, for example 4095 for a 12-bit camera."
    )
