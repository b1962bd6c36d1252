"""Where a layer's samples lie in the world, so that results lie exactly on their source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag


@dataclass(frozen=True)
class Placement:
    """A layer's transforms, which napari applies in the order of these fields.

    Attributes:
        shear: A triangular matrix.
        rotate: A rotation matrix.
        affine: A homogeneous matrix.
        unit_factors: The length of each of the layer's units in the viewer's.
    """

    scale: np.ndarray
    shear: np.ndarray
    rotate: np.ndarray
    translate: np.ndarray
    affine: np.ndarray
    unit_factors: np.ndarray
    units: tuple[Any, ...]
    axis_labels: tuple[str, ...]

    @property
    def ndim(self) -> int:
        return len(self.scale)

    @property
    def matrix(self) -> np.ndarray:
        """The homogeneous matrix from array indices to the viewer's world."""
        own = block_diag(self._linear, 1.0)
        own[:-1, -1] = self.translate
        return np.diag([*self.unit_factors, 1.0]) @ self.affine @ own

    @property
    def _linear(self) -> np.ndarray:
        return self.rotate @ self.shear @ np.diag(self.scale)

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        """Map array indices, one point a row, to the world."""
        matrix = self.matrix
        return np.asarray(indices) @ matrix[:-1, :-1].T + matrix[:-1, -1]

    def to_indices(self, world: ArrayLike) -> np.ndarray:
        """Map world points, whose last axes are this layer's, to fractional array indices."""
        inverse = np.linalg.inv(self.matrix)
        return np.asarray(world)[..., -self.ndim :] @ inverse[:-1, :-1].T + inverse[:-1, -1]

    def regridded(self, step: ArrayLike, offset: ArrayLike) -> Self:
        """Place an array whose sample i lies on this one's `offset + i * step`."""
        return replace(
            self,
            scale=self.scale * np.asarray(step),
            translate=self.translate + self._linear @ np.asarray(offset),
        )

    def with_sliders(self, names: Sequence[str]) -> Self:
        """Place an array that has further leading axes, which count from zero."""
        count = len(names)
        identity = np.eye(count)
        return replace(
            self,
            scale=np.r_[np.ones(count), self.scale],
            shear=block_diag(identity, self.shear),
            rotate=block_diag(identity, self.rotate),
            translate=np.r_[np.zeros(count), self.translate],
            affine=block_diag(identity, self.affine),
            unit_factors=np.r_[np.ones(count), self.unit_factors],
            units=("pixel",) * count + self.units,
            axis_labels=(*names, *self.axis_labels),
        )

    def layer_options(self) -> dict[str, Any]:
        """The keyword arguments that put a napari layer here."""
        names = ("scale", "rotate", "shear", "translate", "affine", "units", "axis_labels")
        return {name: getattr(self, name) for name in names}
