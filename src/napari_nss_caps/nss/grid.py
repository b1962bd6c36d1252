"""Where the samples of a band or a map lie in the image."""

import math
from dataclasses import dataclass

import torch

from napari_nss_caps.core.arrays import Array, ArrayInput, as_tensor, like_input
from napari_nss_caps.nss.memory import check_memory


@dataclass(frozen=True)
class Grid:
    """Sample `[i, j]` is centred on the image pixel `origin + (i, j) * step`, as (y, x).

    These are the `scale` and `translate` of a napari layer that lies over the image.
    """

    step: tuple[float, float]
    origin: tuple[float, float] = (0.0, 0.0)

    def to_image(self, values: ArrayInput, shape: tuple[int, ...], smooth: bool = True) -> Array:
        """Resample `values` (..., h, w) onto the pixels of an image of `shape`, as float32.

        Args:
            values: Samples on this grid. The outermost ones extend to the image's border.
            shape: The image's height and width.
            smooth: Interpolate linearly. Otherwise each pixel takes its nearest sample.
        """
        result = as_tensor(values, "values").float()
        if result.is_cpu:
            needed = 12 * math.prod((*result.shape[:-2], *shape[:2]))
            check_memory(needed, "values", "resampling them", "Take one band at a time.")
        for axis in (-1, -2):
            pixels = torch.arange(shape[:2][axis], device=result.device)
            last = result.shape[axis] - 1
            position = ((pixels - self.origin[axis]) / self.step[axis]).clamp(0, last)
            if smooth:
                below = result.index_select(axis, position.floor().long())
                above = result.index_select(axis, position.ceil().long())
                fraction = position.frac()
                result = below.lerp(above, fraction if axis == -1 else fraction[:, None])
            else:
                result = result.index_select(axis, (position + 0.5).long())
        return like_input(result, values)
