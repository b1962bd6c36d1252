"""Views of a training photograph: turned, zoomed, mirrored and toned, the same on every run."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation

from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES, frozen_features
from napari_nss_caps.core.feature_cache import Tensors
from napari_nss_caps.core.resizing import resize_matrix, working_image

VIEWS_VERSION = 1
"""Part of every cache key: raise it when a view or what is stored of it changes."""
STRIDE = BACKBONES["dinov2"].stride
SMALL_SHAPE = (18 * STRIDE, 24 * STRIDE)
"""Most views are this small, and so cost less than half of what a whole one does."""
_FOCAL_LENGTH = 0.85
"""Over the longer side: an ordinary lens. The true one is seldom recorded, and matters little."""
_LUMA = torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)


@dataclass(frozen=True)
class View:
    """One way of looking at a scene, from where its photograph was taken."""

    shape: tuple[int, int]
    """The size at which the backbone sees it."""
    homography: np.ndarray | None = None
    """From its pixels to the photograph's; None if it shows the whole photograph."""
    grey: bool = False
    gamma: float = 1.0
    gain: float = 1.0

    @classmethod
    def numbered(cls, number: int, digest: str, height: int, width: int) -> Self:
        """View 0 is what `estimate_depth` sees; the others are drawn from the file's `digest`."""
        shape = BACKBONES["dinov2"].working_shape(height, width)
        if number == 0:
            return cls(shape)
        rng = np.random.default_rng([int(digest, 16), number])
        shape, least_zoom = (SMALL_SHAPE, 0.45) if number % 4 else (shape, 0.7)
        homography = _turned_camera(rng, shape, (height, width), rng.uniform(least_zoom, 1))
        if (number + number // 4) % 2:
            homography = homography @ [[-1, 0, shape[1] - 1], [0, 1, 0], [0, 0, 1]]
        return cls(shape, homography).toned(rng)

    def toned(self, rng: np.random.Generator) -> Self:
        """The same view at a random exposure, and sometimes in grey."""
        return replace(
            self,
            grey=rng.random() < 0.4,
            gamma=np.exp(rng.uniform(-0.35, 0.5)),
            gain=np.exp(rng.uniform(-0.3, 0.45)),
        )

    def cut(self, plane: np.ndarray) -> np.ndarray:
        """What the view shows of a map that lies over the photograph."""
        if self.homography is None:
            return plane
        return self._warped(plane, self.homography, cv2.INTER_NEAREST)

    def cut_range(self, depth: np.ndarray) -> np.ndarray:
        """`cut`, with depth measured anew along the view's own axis."""
        if self.homography is None:
            return depth
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        across, down, ahead = self.homography[2]
        return self.cut(depth) / (across * columns + down * rows + ahead)

    def render(self, image: np.ndarray) -> torch.Tensor:
        """The view as the backbone takes it: (1, 3, *shape) on 0..1."""
        pixels, white = checked_image(image)
        cpu = torch.device("cpu")
        if self.homography is None:
            seen = working_image(pixels, white, self.shape, cpu)
        else:
            # Brought to the view's scale first, since a warp does not average where it shrinks.
            scale = min(1, np.abs(np.linalg.det(self.homography)) ** -0.5)
            size = np.maximum(1, np.multiply(pixels.shape[:2], scale).round().astype(int))
            source = working_image(pixels, white, tuple(size), cpu)[0].permute(1, 2, 0).numpy()
            shrink = resize_matrix(*(size / pixels.shape[:2])[::-1])
            warped = self._warped(source, shrink @ self.homography, cv2.INTER_CUBIC)
            seen = torch.from_numpy(warped).permute(2, 0, 1)[None].clamp(0, 1)
        if self.grey:
            seen = (seen * _LUMA).sum(1, keepdim=True).expand_as(seen)
        return (seen**self.gamma * self.gain).clamp(0, 1)

    def _warped(self, plane: np.ndarray, homography: np.ndarray, method: int) -> np.ndarray:
        flags = method | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(
            plane, homography, self.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )


def camera_matrix(focal_length: float, shape: tuple[int, int]) -> np.ndarray:
    """From a direction (right, down, ahead) to a pixel (column, row, 1), for a length in pixels."""
    rows, columns = shape
    return np.array(
        [[focal_length, 0, (columns - 1) / 2], [0, focal_length, (rows - 1) / 2], [0, 0, 1]]
    )


def _turned_camera(
    rng: np.random.Generator, shape: tuple[int, int], whole: tuple[int, int], zoom: float
) -> np.ndarray:
    """The homography of a camera that turns to a random part of the photograph, and zooms in.

    Unlike a crop, this gives a true photograph, in which walls have a new slant.
    """
    focal_length = _FOCAL_LENGTH * max(whole)
    scale = zoom * np.divide(whole, shape).min()
    slack = (whole - scale * np.array(shape)) / 2
    pitch, yaw = np.arctan(rng.uniform(-slack, slack) / focal_length)
    turn = Rotation.from_euler("zxy", [rng.normal(0, 0.04), pitch, yaw]).as_matrix()
    corners = np.array([[x, y, 1] for x in (0, shape[1] - 1) for y in (0, shape[0] - 1)]).T
    while True:
        own = camera_matrix(focal_length / scale, shape)
        homography = camera_matrix(focal_length, whole) @ turn @ np.linalg.inv(own)
        x, y, z = homography @ corners
        inside = np.abs([y / z + 0.5, x / z + 0.5] / np.array(whole)[:, None] - 0.5) <= 0.5
        if inside.all():
            return homography
        scale *= 0.97


def packed_features(image: torch.Tensor) -> Tensors:
    """Backbone features as bytes, with a centre and a step for each channel: half the disk."""
    entry = {}
    for block, features in enumerate(frozen_features("dinov2", image)):
        cells = features[0].permute(1, 2, 0).float()
        low, high = cells.amin((0, 1)), cells.amax((0, 1))
        centre, step = (low + high) / 2, (high - low).clamp_min(1e-6) / 254
        entry[f"codes{block}"] = ((cells - centre) / step).round().to(torch.int8)
        entry[f"levels{block}"] = torch.stack([centre, step])
    return entry


def unpacked_features(
    entry: Tensors, blocks: tuple[int, ...], dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """Some blocks of what `packed_features` stored, side by side: (h, w, channels)."""
    centre, step = torch.cat([entry[f"levels{block}"] for block in blocks], dim=1).to(dtype)
    codes = torch.cat([entry[f"codes{block}"] for block in blocks], dim=2)
    return torch.addcmul(centre, codes.to(dtype), step)
