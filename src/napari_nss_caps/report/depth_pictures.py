"""Depth in false colour, without the cost of importing Matplotlib."""

import cv2
import numpy as np

_PICTURE_SIDE = 1024


def depth_picture(depth: np.ndarray) -> np.ndarray:
    """Log depth as 8-bit RGB of at most about a thousand pixels a side. Near is bright."""
    shown = thinned(depth)
    near, far = shown_range(shown)
    nearness = np.nan_to_num(np.log(far / shown) / np.log(far / near), copy=False).clip(0, 1)
    colours = cv2.applyColorMap((255 * nearness).round().astype(np.uint8), cv2.COLORMAP_MAGMA)
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)


def shown_range(depth: np.ndarray) -> tuple[float, float]:
    """The ends of a colour scale, which a few stray pixels do not stretch."""
    some = depth[np.isfinite(depth)]
    near, far = (
        np.percentile(some[:: 1 + len(some) // 50_000], [0.5, 99.5]) if len(some) else (1, 1)
    )
    return float(near), float(max(far, near * 1.01))


def thinned(values: np.ndarray) -> np.ndarray:
    """As much of a map as a picture can show."""
    step = -(-max(values.shape) // _PICTURE_SIDE)
    return values[::step, ::step]
