"""The pyramids that pyrtools computes by convolution: spatial steerable, Laplacian, Gaussian."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.nss.memory import check_memory
from napari_nss_caps.nss.names import (
    SPATIAL_ORIENTATIONS,
    check_choice,
    checked_count,
    checked_scales,
)

_EDGES = {"reflect": "reflect1", "periodic": "circular"}


class SpatialPyramid:
    """A pyrtools pyramid as `parts`: the bands of each scale, the lowpass, and any highpass."""

    def __init__(
        self,
        plane: torch.Tensor,
        kind: str,
        scales: int | None,
        orientations: int | None,
        boundary: str,
    ) -> None:
        import pyrtools  # Slow to import, and only these kinds need it.

        if plane.requires_grad and torch.is_grad_enabled():
            raise InputError(
                f"kind: the {kind} pyramid carries no gradients. Detach x, or use the default."
            )
        self.domain = (plane.shape[0], plane.shape[1])
        self._kind, self._dtype = kind, plane.dtype
        needed = plane.numel() * (140 if kind == "spatial" else 50)
        check_memory(needed, "x", "its pyramid", "Crop or shrink it.")
        image, edges = plane.detach().cpu().double().numpy(), _EDGES[boundary]
        height = checked_scales(self.domain, scales)
        if kind == "spatial":
            count = 4 if orientations is None else orientations
            check_choice(count, "orientations", SPATIAL_ORIENTATIONS)
            lowpass_filter = pyrtools.named_filter(f"sp{count - 1}_filters")["lofilt"]
            most = pyrtools.pyramids.max_pyr_height(image.shape, lowpass_filter.shape)
            if most == 0:
                raise InputError(
                    f"x: this pyramid needs at least {len(lowpass_filter)} pixels a side."
                )
            height = checked_count(scales or min(height, most), "scales", 1, most, " for this size")
            self._source = pyrtools.pyramids.SteerablePyramidSpace(image, height, count - 1, edges)
            residuals = ["residual_lowpass", "residual_highpass"]
        else:
            build = getattr(pyrtools.pyramids, f"{kind.title()}Pyramid")
            self._source = build(image, height + 1, edge_type=edges)
            count, residuals = 1, [(height, 0)]  # type: ignore[list-item]
        coefficients = self._source.pyr_coeffs
        self._keys = [[(scale, band) for band in range(count)] for scale in range(height)]
        self._residuals = residuals
        arrays = [np.stack([coefficients.pop(key) for key in keys]) for keys in self._keys]
        arrays += [coefficients.pop(key) for key in residuals]
        self.parts = [torch.tensor(array, dtype=plane.dtype) for array in arrays]

    def invert(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """Add up `parts`. The finest level of a Gaussian pyramid is the image itself."""
        if self._kind == "gaussian":
            return parts[0][0].clone()
        multiple = 1 << len(self._keys)
        uneven = any(length % multiple for length in self.domain)
        if self._kind == "spatial" and self._source.edge_type == "circular" and uneven:
            raise InputError(
                f"boundary: the periodic spatial pyramid only reconstructs sizes that divide by "
                f"{multiple}. Use boundary='reflect', or the steerable kind."
            )
        arrays = [np.array(part.detach().cpu().numpy(), np.float64) for part in parts]
        edited = copy.copy(self._source)
        edited.pyr_coeffs = dict(zip(self._residuals, arrays[len(self._keys) :], strict=True))
        for keys, stack in zip(self._keys, arrays, strict=False):
            edited.pyr_coeffs.update(zip(keys, stack, strict=True))
        return torch.tensor(edited.recon_pyr(), dtype=self._dtype)
