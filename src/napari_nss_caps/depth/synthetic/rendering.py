"""Drawing textured parallelograms under a sun and a sky, with their exact depth.

Places are in metres: x to the right, y down and z ahead, with the ground at y = 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from napari_nss_caps.depth.synthetic.materials import SIDE, noise, sky_colour
from napari_nss_caps.depth.views import camera_matrix

_LEVELS = 6
_SHADOW_SIDE = 512
_SUN_DISTANCE = 400.0


@dataclass(frozen=True)
class Face:
    """A parallelogram."""

    corner: np.ndarray
    across: np.ndarray
    down: np.ndarray
    texture: np.ndarray
    tile: float | None = None
    """The side of one repeat of the texture; None stretches it over the face."""
    rounded: bool = False
    """Whether it is shaded like a cylinder that runs along `down`."""

    @property
    def repeats(self) -> np.ndarray:
        """Of the texture, across and down."""
        sides = np.linalg.norm([self.across, self.down], axis=1)
        return np.ones(2) if self.tile is None else sides / self.tile


@dataclass(frozen=True)
class Camera:
    """A pinhole camera."""

    place: np.ndarray
    turn: Rotation
    focal_length: float
    """In pixels."""
    shape: tuple[int, int]

    @property
    def projection(self) -> np.ndarray:
        """From a place, less the camera's own, to depth times (column, row, 1)."""
        return camera_matrix(self.focal_length, self.shape) @ self.turn.inv().as_matrix()


def rasterize(faces: Sequence[Face], camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel, the nearest face (-1 for none), 1 / its depth, and its texel (2, H, W)."""
    nearness, seen = np.zeros(camera.shape, np.float32), np.full(camera.shape, -1)
    texels, projection = np.zeros((2, *camera.shape), np.float32), camera.projection
    rows, columns = (np.arange(side, dtype=np.float32) for side in camera.shape)
    for index, face in enumerate(faces):
        to_pixel = projection @ np.stack([face.across, face.down, face.corner - camera.place], 1)
        x, y, z = to_pixel @ [[0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 1]]
        if z.max() <= 0 or abs(np.linalg.det(to_pixel)) < 1e-6:
            continue
        box = (_span(y / z), _span(x / z)) if z.min() > 0 else (slice(None), slice(None))
        u, v, near = (
            a * columns[box[1]] + (b * rows[box[0], None] + c)
            for a, b, c in np.linalg.inv(to_pixel).astype(np.float32)
        )
        hit = (near > nearness[box]) & (np.minimum(u, v) >= 0) & (np.maximum(u, v) <= near)
        found = np.stack([u[hit], v[hit]]) / near[hit] * face.repeats[:, None].astype(np.float32)
        found = np.abs(found - 2 * np.round(found / 2)) * (SIDE - 1)
        if face.texture[..., 3].min() < 0.5:
            opaque = face.texture[..., 3][*found[::-1].round().astype(int)] > 0.5
            hit[hit], found = opaque, found[:, opaque]
        nearness[box][hit], seen[box][hit] = near[hit], index
        texels[0][box][hit], texels[1][box][hit] = found
    return seen, nearness, texels


def render(
    faces: Sequence[Face], camera: Camera, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A picture (H, W, 3) on 0..1 in random weather, and its depth, which is NaN in the sky."""
    seen, nearness, texels = rasterize(faces, camera)
    depth = 1 / np.maximum(nearness, 1e-4)
    rows, columns = np.indices(camera.shape, np.float32)
    pixels = np.dstack([columns, rows, np.ones_like(rows)])
    rays = cv2.transform(pixels, np.linalg.inv(camera.projection))
    if (seen < 0).all():
        return _sky(rng, rays).clip(0, 1), np.full_like(depth, np.nan)
    normals = np.array([np.cross(face.across, face.down) for face in faces])
    areas = np.linalg.norm(normals, axis=1)
    towards = np.array([camera.place - face.corner for face in faces])
    heights = (normals * towards).sum(1) / areas
    normals *= (np.sign(heights) / areas)[:, None]

    def at_pixels(of_faces: np.ndarray) -> np.ndarray:
        return of_faces.astype(np.float32)[seen]

    # A pixel that covers many texels takes them from a smaller copy of the texture.
    density = SIDE**2 * np.array([face.repeats.prod() for face in faces]) / areas
    covered = at_pixels(density / np.abs(heights).clip(1e-3) / camera.focal_length**2)
    colour = _sample(faces, seen, texels, np.log2(covered * depth**3) / 2)

    sun = Rotation.from_euler("xy", [-rng.uniform(0.4, 1.3), rng.uniform(0, 2 * np.pi)])
    points = rays * depth[..., None] + np.float32(camera.place)
    light = at_pixels(0.55 + normals @ rng.normal([0, -0.2, 0], 0.12))
    if rng.random() < 0.6:
        direct = rng.uniform(0.2, 0.9) * (normals @ sun.apply([0, 0, -1])).clip(0)
        light += at_pixels(direct) * _sunlit(faces, sun, points, np.median(depth[seen >= 0]))
    rounded = np.array([face.rounded for face in faces])[seen]
    light[rounded] *= 0.5 + 0.8 * np.sin(2.6 * texels[0][rounded] / SIDE + rng.uniform(0, 0.5))
    # Nooks get less of the sky's light.
    log_depth = np.log(depth)
    hollow = log_depth - cv2.blur(log_depth, (17, 17))
    light *= 1 - rng.uniform(0, 0.3) * (20 * hollow).clip(0, 1) * (hollow < 0.1)
    light *= 1 + rng.uniform(0, 0.12) * cv2.resize(noise(rng, 0.5, 16), camera.shape[::-1])
    colour *= light.clip(0.05)[..., None] ** 0.7
    colour *= rng.uniform(0.35, 0.6) / (colour[..., 1][seen >= 0].mean() + 0.05)

    sky = _sky(rng, rays)
    haze = np.where(seen < 0, 1, 1 - np.exp(-depth / rng.uniform(150, 1500)))[..., None]
    return (colour + (sky - colour) * haze).clip(0, 1), np.where(seen < 0, np.nan, depth)


def _span(places: np.ndarray) -> slice:
    return slice(*np.clip([places.min(), places.max() + 1], 0, 1e6).astype(int))


def _sample(
    faces: Sequence[Face], seen: np.ndarray, texels: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """Each pixel's colour, from a sheet with a row for each texture, ever blurrier to the right."""
    textures = {id(face.texture): face.texture for face in faces}
    row = np.array([list(textures).index(id(face.texture)) for face in faces])
    blurs = [(2**n, 2**n) for n in range(_LEVELS)]
    sheet = np.vstack([np.hstack([cv2.blur(t, size) for size in blurs]) for t in textures.values()])
    x = texels[0] + SIDE * level.round().clip(0, _LEVELS - 1)
    return cv2.remap(sheet, x, texels[1] + (SIDE * row).astype(np.float32)[seen], cv2.INTER_LINEAR)[
        ..., :3
    ]


def _sunlit(faces: Sequence[Face], sun: Rotation, points: np.ndarray, reach: float) -> np.ndarray:
    """1 where the sun sees a point. Shadows end at a few times `reach` from the camera."""
    place = [0, 0, 1.5 * reach] - sun.apply([0, 0, _SUN_DISTANCE])
    eye = Camera(place, sun, _SHADOW_SIDE * _SUN_DISTANCE / (5 * reach), (_SHADOW_SIDE,) * 2)
    projected = cv2.transform(points - np.float32(place), eye.projection)
    x, y, z = np.moveaxis(projected, 2, 0)
    nearness = cv2.remap(rasterize(faces, eye)[1], x / z, y / z, cv2.INTER_NEAREST)
    return cv2.blur((nearness * (z - 0.03 * reach) < 1).astype(np.float32), (5, 5))


def _sky(rng: np.random.Generator, rays: np.ndarray) -> np.ndarray:
    pale = np.exp(3 * np.minimum(rays[..., 1:2], 0)) * rng.uniform(0, 0.7)
    clouds = cv2.resize(noise(rng, 0.55)[:, :48], rays.shape[1::-1])[..., None]
    cover = (rng.uniform(0.1, 0.6) * (clouds + rng.normal(-0.7, 1))).clip(0, 1)
    sky = np.float32(sky_colour(rng))
    sky = sky + (1 - sky) * pale
    return sky + (rng.uniform(0.7, 1) - 0.04 * clouds - sky) * cover
