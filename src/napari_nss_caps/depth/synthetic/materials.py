"""Textures for made-up scenes: patches of real photographs, with patterns drawn over them.

Each is (SIDE, SIDE, 4) float32, sRGB and opacity on 0..1, and is mirrored where it repeats.
"""

from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 128
_PATCH = 56
_TRIES = 16
_DOWN, _ACROSS = np.mgrid[:SIDE, :SIDE].astype(np.float32) / SIDE + 0.5 / SIDE


def noise(rng: np.random.Generator, roughness: float = 0.6, side: int = SIDE) -> np.ndarray:
    """Fractal noise of unit spread, each octave `roughness` times as strong as the one before."""
    field: np.ndarray = np.zeros((2, 2), np.float32)
    for octave in range(int(np.log2(side)) - 1):
        detail = rng.standard_normal((4 << octave, 4 << octave), np.float32)
        field = cv2.pyrUp(field) + roughness**octave * detail
    return (field - field.mean()) / field.std()


class Materials:
    """Draws textures from some photographs, (H, W, 3) float32 on 0..1."""

    def __init__(self, rng: np.random.Generator, photographs: Sequence[np.ndarray]) -> None:
        self._rng = rng
        patches = np.stack([self._patch(image) for image in photographs for _ in range(_TRIES)])
        self._patches, self._colours = patches, patches.mean((1, 2))
        # A patch with large shapes in it is a picture of something, and has a depth of its own.
        self._shapes = np.array([cv2.blur(patch[..., 1], (15, 15)).std() for patch in patches])
        self._grain = np.abs(np.diff(patches[..., 1], axis=2)).mean((1, 2))

    def plain(self) -> np.ndarray:
        """Paint, plaster, concrete or metal."""
        texture = self._texture(
            self._rng.uniform(0, 1.5) * self._grain, self._rng.uniform(0.1, 0.6)
        )
        if self._rng.random() < 0.75:
            warmth = self._rng.normal(0.04, 0.1) * np.array([1, 0, -1])
            tint = self._rng.uniform(0.2, 0.85) * np.exp(self._rng.normal(warmth, 0.02))
            texture[..., :3] *= tint / (texture[..., :3].mean((0, 1)) + 0.02)
        return texture

    def rough(self) -> np.ndarray:
        """Grass, gravel, earth or bark."""
        merit = 2 * self._grain + self._rng.random() * self._greenness()
        return self._texture(merit, self._rng.uniform(0.4, 1))

    def masonry(self) -> np.ndarray:
        """Bricks, slabs, boards, panels or slats."""
        rng, texture = self._rng, self.plain()
        rows, columns = rng.choice([1, 2, 4, 8, 16]), rng.choice([1, 1, 2, 4])
        down = _DOWN * rows
        across = _ACROSS * columns + rng.choice([0, 0.5]) * (down % 2 >= 1)
        shade = rng.normal(1, rng.uniform(0, 0.12), (rows, columns + 1))
        shade = shade[down.astype(int), across.astype(int)]
        width = rng.uniform(0.8, 2.5) / SIDE
        joints = (down % 1 < width * rows) | ((across % 1 < width * columns) & (rng.random() < 0.7))
        texture[..., :3] *= np.where(joints, rng.uniform(0.2, 1.3), shade)[..., None]
        return texture if rng.random() < 0.8 else texture.swapaxes(0, 1)

    def glass(self) -> np.ndarray:
        """A dark pane that mirrors something dimly."""
        texture = self._patches[self._rng.integers(len(self._patches))]
        mirrored = cv2.resize(texture, (SIDE, SIDE)) * self._rng.uniform(0.05, 0.5)
        return _with_opacity(mirrored + self._rng.uniform(0, 0.15), 1)

    def storeys(self) -> np.ndarray:
        """One bay of a building: a wall with a framed window."""
        texture = self.masonry() if self._rng.random() < 0.5 else self.plain()
        wide, tall = self._rng.uniform(0.15, 0.48), self._rng.uniform(0.15, 0.35)
        inset = np.minimum(wide - np.abs(_ACROSS - 0.5), tall - np.abs(_DOWN - 0.5))
        texture[inset > 0, :3] = self._rng.uniform(0.1, 0.9)
        pane = (inset > 0.025) & (np.abs(_ACROSS - 0.5) > 0.01)
        return np.where(pane[..., None], self.glass(), texture)

    def railing(self) -> np.ndarray:
        """Bars with gaps between them."""
        bars = _ACROSS * self._rng.integers(2, 10) % 1 < self._rng.uniform(0.12, 0.6)
        rails = (_DOWN * self._rng.integers(1, 4)) % 1 < 0.08
        return _with_opacity(self.plain()[..., :3], bars | rails)

    def foliage(self) -> np.ndarray:
        """A ragged clump of leaves."""
        rng = self._rng
        leaves = self._texture(3 * self._grain + 2 * self._greenness(), 0.8)[..., :3]
        green = rng.uniform(0.2, 0.5) * np.array([rng.uniform(0.6, 1.05), 1, rng.uniform(0.3, 0.7)])
        light = np.exp(0.35 * noise(rng, 0.9) + 0.6 * (0.5 - _DOWN))[..., None]
        leaves = leaves * light * green / (leaves.mean((0, 1)) + 0.02)
        radius = np.hypot(_DOWN - 0.5, _ACROSS - 0.5)
        return _with_opacity(leaves, radius + rng.uniform(0.04, 0.1) * noise(rng, 0.8) < 0.37)

    def water(self) -> np.ndarray:
        """Ripples in the colour of the sky."""
        ripples = 1 + self._rng.uniform(0.04, 0.2) * noise(self._rng, 0.9)[..., None]
        return _with_opacity(ripples * sky_colour(self._rng) * self._rng.uniform(0.5, 0.9), 1)

    def _greenness(self) -> np.ndarray:
        return self._colours[:, 1] - self._colours[:, [0, 2]].max(1)

    def _patch(self, image: np.ndarray) -> np.ndarray:
        x, y = self._rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        return cv2.getRectSubPix(image, (_PATCH, _PATCH), (x, y))

    def _texture(self, merit: np.ndarray, contrast: float) -> np.ndarray:
        """One of the best patches, repeated with a wobble that hides its mirror lines."""
        rng = self._rng
        merit = merit - self._shapes - 0.1 * (self._colours.max(1) < 0.15)
        patch = self._patches[rng.choice(np.argsort(-merit)[:6])]
        wobble = 4 * noise(rng, 0.45)
        x, y = SIDE * _ACROSS + wobble, SIDE * _DOWN + wobble.T
        texture = cv2.remap(patch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        texture = patch.mean((0, 1)) + contrast * (texture - cv2.blur(texture, (21, 21)))
        stains = 1 + rng.uniform(0, 0.05) * noise(rng, 0.8)
        return _with_opacity(texture * stains[..., None], 1)


def sky_colour(rng: np.random.Generator) -> np.ndarray:
    """Anything from deep blue to overcast or white."""
    blueness = max(0, rng.uniform(-0.4, 1))
    return rng.uniform(0.5, 1.05) * (1 - blueness * np.array([0.7, rng.uniform(0.25, 0.45), 0]))


def cut_out(image: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, float]:
    """The texture of a masked object, and its width over its height."""
    left, top, width, height = cv2.boundingRect(inside.astype(np.uint8))
    box = _with_opacity(image, inside)[top : top + height, left : left + width]
    return cv2.resize(box, (SIDE, SIDE), interpolation=cv2.INTER_AREA), width / height


def _with_opacity(colour: np.ndarray, opacity: np.ndarray | float) -> np.ndarray:
    return np.dstack([colour, np.broadcast_to(opacity, colour.shape[:2])]).astype(np.float32)
