"""A photograph with a measured range at its pixels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """One view of a range scene.

    Attributes:
        name: The scene's name, safe as a file name.
        image: The photograph, in sRGB.
        range: float32 of the image's height and width, NaN where there was no return.
        beyond: True where the scanner's cap was hit. `range` is NaN there.
        unit: `"m"`, or `None` if the files do not say.
        focal_length: In pixels, or `None` if the files do not say.
        principal_point: The optical axis as (x, y) in pixels, or `None` if the files do not say.
        gain: For a linear photograph, the factor that took its maximum to white before encoding.
    """

    name: str
    image: np.ndarray
    range: np.ndarray
    beyond: np.ndarray
    unit: str | None = None
    focal_length: float | None = None
    principal_point: tuple[float, float] | None = None
    gain: float | None = None

    def __repr__(self) -> str:
        height, width = self.range.shape
        return (
            f"Scene({self.name!r}, {width} x {height}, {np.isfinite(self.range).mean():.0%} valid, "
            f"unit={self.unit!r}, focal_length={self.focal_length})"
        )
