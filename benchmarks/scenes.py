"""A real scene at any size."""

import numpy as np
from skimage.data import stereo_motorcycle


def tiled_scene(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Give a photograph and its range map with holes. Mirror tiling keeps their fine detail."""
    image, _, disparity = stereo_motorcycle()
    metres = np.where(np.isfinite(disparity), 192 / (disparity + 31), np.nan).astype(np.float32)
    rows, columns = (
        np.pad(np.arange(have), (0, want), "symmetric")[:want]
        for have, want in zip(metres.shape, (height, width), strict=True)
    )
    return image[np.ix_(rows, columns)], metres[np.ix_(rows, columns)]
