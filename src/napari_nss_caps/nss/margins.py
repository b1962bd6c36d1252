"""The margins that a pyramid keeps beyond its image, since exact inversion needs them.

When a part is edited, its margins take the gain that its rim, or outermost samples, was given.
Muting or scaling a band then reaches them too, and an edit inside leaves them alone.
"""

from collections.abc import Sequence

import numpy as np
import torch

from napari_nss_caps.core.kernels import kernel
from napari_nss_caps.nss.array_cache import cached
from napari_nss_caps.nss.filters import Shape, level_shape
from napari_nss_caps.nss.spectrum import Spectrum


class MirroredPyramid:
    """The bands of each scale, the lowpass and the highpass as `parts`, cropped to the image."""

    def __init__(self, spectrum: Spectrum) -> None:
        self.domain, self._synthesize = spectrum.domain, spectrum.synthesize
        self._extended = spectrum.parts()
        self.parts, self._rims = [], []
        for whole, scale in zip(self._extended, (*range(spectrum.scales + 1), 0), strict=True):
            height, width = shape = level_shape(spectrum.shape, scale)
            self.parts.append(whole[..., :height, :width])
            places = _rim_places(shape, whole.shape[-1], whole.device)
            self._rims.append((places, whole.flatten(-2).index_select(-1, places)))

    def invert(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Give the image that `parts` add up to."""
        wholes = [
            _with_margins(part.to(extended), extended, *rim)
            for part, extended, rim in zip(parts, self._extended, self._rims, strict=True)
        ]
        height, width = parts[-1].shape
        return self._synthesize(wholes)[:height, :width].contiguous()


@cached
def _rim_places(shape: Shape, pitch: int, device: torch.device) -> torch.Tensor:
    """Where the rim lies in a flattened band whose rows are `pitch` long."""
    rows, columns = np.arange(shape[0]) * pitch, np.arange(shape[1])
    sides = [columns, rows[-1] + columns, rows, rows + columns[-1]]
    return torch.from_numpy(np.concatenate(sides)).to(device)


def _with_margins(
    part: torch.Tensor, extended: torch.Tensor, places: torch.Tensor, rim: torch.Tensor
) -> torch.Tensor:
    if part.is_cpu and not (part.requires_grad or extended.requires_grad):
        # NumPy asks for huge pages, which spares most page faults.
        out = np.empty(extended.shape, f"f{extended.itemsize}")
        stacks = (
            each if each.ndim == 3 else each[None] for each in (part.numpy(), extended.numpy(), out)
        )
        _fill(*stacks, places.numpy(), np.atleast_2d(rim.numpy()))
        return torch.from_numpy(out)
    height, width = part.shape[-2:]
    whole = torch.empty_like(extended, memory_format=torch.contiguous_format)
    whole[..., :height, :width] = part
    change = ((whole.flatten(-2).index_select(-1, places) - rim) * rim).sum(-1)
    energy = (rim * rim).sum(-1).clamp(min=torch.finfo(rim.dtype).tiny)
    gain = (1 + change / energy)[..., None, None]
    whole[..., height:, :] = extended[..., height:, :] * gain
    whole[..., :height, width:] = extended[..., :height, width:] * gain
    return whole


@kernel
def _fill(
    part: np.ndarray, extended: np.ndarray, out: np.ndarray, places: np.ndarray, rim: np.ndarray
) -> None:
    """`_with_margins` in one call, since a small pyramid's time goes on calls."""
    count, height, width = part.shape
    for k in range(count):
        for y in range(height):
            for x in range(width):
                out[k, y, x] = part[k, y, x]
        change, energy, flat = 0.0, 1e-300, out[k].ravel()
        for i in range(len(places)):
            change += np.float64(flat[places[i]] - rim[k, i]) * rim[k, i]
            energy += np.float64(rim[k, i]) * rim[k, i]
        gain = out.dtype.type(1 + change / energy)
        for y in range(out.shape[1]):
            start = width if y < height else 0
            source, target = extended[k, y, start:], out[k, y, start:]
            for x in range(len(source)):
                target[x] = gain * source[x]
