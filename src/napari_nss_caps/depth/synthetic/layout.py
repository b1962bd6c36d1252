"""Laying out random streets, parks and walls seen from close by."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from napari_nss_caps.depth.synthetic.materials import Materials
from napari_nss_caps.depth.synthetic.rendering import Camera, Face

_RIGHT, _DOWN, _AHEAD = np.eye(3)
_HORIZON = 120.0


class Layout:
    """One random scene.

    Attributes:
        faces: All that stands in it.
        camera: Looks at it from about the height of the eyes.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        materials: Materials,
        figures: Sequence[tuple[np.ndarray, float]],
        shape: tuple[int, int],
    ) -> None:
        """`figures` are what `cut_out` gives, and `shape` is the picture's."""
        self._rng, self._materials = rng, materials
        self.faces: list[Face] = []
        self._leaves = [materials.foliage() for _ in range(3)]
        self._paints = [materials.plain() for _ in range(4)]
        self._bark = materials.rough()
        kind = rng.choice(["wall", "street", "park"], p=[0.45, 0.35, 0.2])
        turn = Rotation.from_euler("zx", rng.normal([0, -0.03], [0.03, 0.1]))
        focal_length = max(shape) * rng.uniform(0.7, 1.3)
        self.camera = Camera(-_DOWN * rng.uniform(0.9, 2), turn, focal_length, shape)
        yaw = rng.normal(0, 0.15) if rng.random() < 0.55 else rng.uniform(-1, 1)
        self._along, _, self._back = Rotation.from_euler("y", yaw).apply(np.eye(3))
        if kind == "wall":
            near = self._between(2, 9)
            self._wall(near)
            self._props(0.5 * near, 0.95 * near, rng.poisson(1.3))
            self._plants(2 * near + 4, 50, rng.poisson(8))
        elif kind == "street":
            near = self._between(6, 25)
            self._buildings(near)
            self._props(2.5, 1.3 * near, rng.poisson(5))
            self._plants(5, 50, rng.poisson(6))
        else:
            near = 10
            self._props(2.5, 20, rng.poisson(2))
            self._plants(self._between(2.5, 15), 60, round(self._between(3, 35)))
        for texture, aspect in figures:
            tall = rng.uniform(0.7, 1.9) / max(1, aspect) ** 0.3 * min(1, near / 4)
            foot = self._spot(0.5 * min(near, 6), 0.9 * near)
            self._card(foot, tall * aspect, tall, texture)
        self._ground(kind == "park")

    def _between(self, low: float, high: float) -> float:
        return float(np.exp(self._rng.uniform(np.log(low), np.log(high))))

    def _pick(self, textures: Sequence[np.ndarray]) -> np.ndarray:
        return textures[int(self._rng.integers(len(textures)))]

    def _spot(self, nearest: float, farthest: float) -> np.ndarray:
        """A place on the ground, in view or just beside it."""
        return self._between(nearest, farthest) * (_AHEAD + self._rng.uniform(-0.65, 0.65) * _RIGHT)

    def _card(self, foot: np.ndarray, wide: float, tall: float, texture: np.ndarray) -> None:
        across = wide * (_RIGHT + self._rng.normal(0, 0.15) * _AHEAD)
        self.faces.append(Face(foot - across / 2 - tall * _DOWN, across, tall * _DOWN, texture))

    def _box(
        self, foot: np.ndarray, size: Sequence[float], texture: np.ndarray, tile: float | None
    ) -> None:
        """`foot` is its front left corner, below; `size` is along, up and back."""
        along, down, back = size[0] * self._along, size[1] * _DOWN, size[2] * self._back
        top = foot - down
        sides = [(top, along, down), (top, back, down), (top + along, back, down)]
        sides += [(top if top[1] > self.camera.place[1] else foot, along, back)]
        self.faces += [Face(*side, texture, tile) for side in sides]

    def _rod(self, start: np.ndarray, end: np.ndarray, width: float, texture: np.ndarray) -> None:
        across = np.cross(end - start, start - self.camera.place)
        across *= width / np.linalg.norm(across)
        self.faces.append(Face(start - across / 2, across, end - start, texture, rounded=True))

    def _ground(self, wild: bool) -> None:
        rng, materials = self._rng, self._materials
        kinds = [materials.rough, materials.plain, materials.masonry, materials.water]
        chances = [0.65, 0.1, 0.05, 0.2] if wild else [0.35, 0.35, 0.27, 0.03]
        # Strips at one slant, each a little above the last: lawns, paths and shores.
        along, back = (self._along, self._back)[:: rng.choice([1, -1])]
        for strip in range(rng.integers(1, 4)):
            start, wide = (rng.uniform(-4, 10), self._between(1, 60)) if strip else (-_HORIZON, 0)
            corner = start * back - _HORIZON * along - 0.02 * strip * _DOWN
            sides = 2 * _HORIZON * along, (wide or 2 * _HORIZON) * back
            texture = kinds[rng.choice(len(kinds), p=chances)]()
            self.faces.append(Face(corner, *sides, texture, self._between(0.8, 4)))
        for x in np.linspace(-70, 70, 14 * (rng.random() < 0.8)):
            foot = x * _RIGHT + rng.uniform(60, 90) * _AHEAD + 3 * _DOWN
            self._card(foot, 24, rng.uniform(8, 20), self._pick(self._leaves))

    def _wall(self, distance: float) -> None:
        """Stretches of wall, some set back or missing, with doors, windows and panels on them."""
        rng, materials = self._rng, self._materials
        textures = [materials.masonry(), materials.plain(), materials.masonry()]
        panels = [materials.glass(), materials.masonry(), *self._paints[:2]]
        tile, tall, x = self._between(0.6, 3), self._between(2.5, 12), -2.5 * distance
        texture = self._pick(textures)
        while x < 3 * distance:
            wide = distance * self._between(0.25, 2.5)
            setback = rng.choice([0, 0, rng.normal(0, 0.05), rng.uniform(0.1, 0.8)]) * distance
            foot = distance * _AHEAD + x * self._along + setback * self._back
            x += wide
            if wide < distance and rng.random() < 0.2:
                continue
            texture = self._pick(textures) if rng.random() < 0.3 else texture
            self._box(foot, (wide, tall, distance), texture, tile)
            self._fittings(foot, wide, min(tall, 1 + distance), panels)

    def _fittings(
        self, foot: np.ndarray, wide: float, tall: float, panels: Sequence[np.ndarray]
    ) -> None:
        """A row of like panels in frames."""
        rng = self._rng
        width, proud = min(self._between(0.4, 1.6), 0.8 * wide), self._between(0.005, 0.15)
        low = rng.choice([0, *rng.uniform(0.1, 0.6, 2)]) * tall
        height, rim = rng.uniform(0.3, 0.9) * (tall - low), self._between(0.02, 0.1)
        pane, frame = self._pick(panels), self._pick(self._paints)
        pitch = width * rng.choice([1, rng.uniform(1.1, 3)])
        for x in np.arange(rng.uniform(0, wide / 3), wide - width, pitch)[: rng.integers(1, 9)]:
            corner = foot + x * self._along - low * _DOWN - proud * self._back
            self._box(corner, (width, height, proud), frame, 1)
            corner = corner + rim * self._along + (rim - height) * _DOWN - 0.002 * self._back
            sides = (width - 2 * rim) * self._along, (height - 2 * rim) * _DOWN
            self.faces.append(Face(corner, *sides, pane))

    def _buildings(self, nearest: float) -> None:
        rng = self._rng
        for _ in range(rng.integers(2, 7)):
            size = self._between(5, 30), self._between(3, 18), self._between(5, 30)
            foot = self._spot(nearest, 4 * nearest)
            texture = self._materials.storeys() if rng.random() < 0.7 else self._materials.masonry()
            self._box(
                foot - (foot[0] < 0) * size[0] * self._along, size, texture, rng.uniform(2, 4)
            )

    def _props(self, nearest: float, farthest: float, count: int) -> None:
        """Crates, poles, scaffolds and railings."""
        rng = self._rng
        for kind in rng.choice(["crate", "pole", "scaffold", "railing"], count):
            foot, paint = self._spot(nearest, farthest), self._pick(self._paints)
            scale = min(1, foot[2] / 4)
            tall, width = self._between(1.5, 6), self._between(0.04, 0.16) * scale**0.5
            if kind == "crate":
                texture = paint if rng.random() < 0.5 else self._materials.masonry()
                self._box(foot, [scale * self._between(0.4, 2.2) for _ in range(3)], texture, 1)
            elif kind == "pole":
                self._rod(foot, foot - tall * _DOWN + rng.normal(0, 0.1) * _RIGHT, width, paint)
            elif kind == "railing":
                tall = rng.uniform(0.8, 1.6)
                sides = self._between(1.5, 10) * scale * self._along, tall * _DOWN
                self.faces.append(Face(foot - sides[1], *sides, self._materials.railing(), tall))
            else:
                steps = scale * self._between(0.4, 1.8) * np.array([self._along, 0.6 * self._back])
                legs = foot + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ steps
                rung, brace = self._between(0.6, 2), rng.choice([0, 0, 0.7])
                for leg, other in zip(legs, np.roll(legs, 1, axis=0), strict=True):
                    self._rod(leg, leg - tall * _DOWN, 0.7 * width, paint)
                    for up in np.arange(tall, brace, -rung)[:4]:
                        self._rod(leg - up * _DOWN, other + (brace - up) * _DOWN, width / 2, paint)

    def _plants(self, nearest: float, farthest: float, count: int) -> None:
        """Bushes, and trees with branches."""
        rng = self._rng
        for _ in range(count):
            foot, leaves = self._spot(nearest, farthest), self._pick(self._leaves)
            if rng.random() < 0.35:
                size = self._between(0.6, 2.5)
                for shift in rng.normal([0, 0.25, 0], [0.5, 0.05, 0.3], (3, 3)):
                    self._card(foot + size * shift, 1.4 * size, size, leaves)
                continue
            tall = self._between(3, 10)
            top, width = foot + tall * rng.normal(-_DOWN, 0.06), tall * self._between(0.012, 0.06)
            self._rod(foot, top, width, self._bark)
            for height in rng.uniform(0.3, 1, 4):
                fork = foot + height * (top - foot)
                tip = fork + tall * rng.normal(-0.15 * _DOWN, [0.18, 0.05, 0.1])
                self._rod(fork, tip, width / 3, self._bark)
                self._card(tip + 0.2 * tall * _DOWN, 0.55 * tall, 0.45 * tall, leaves)
