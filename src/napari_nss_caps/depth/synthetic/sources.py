"""Made-up scenes as sources of training examples."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import torch

from napari_nss_caps.core.arrays import checked_image
from napari_nss_caps.core.backbones import BACKBONES
from napari_nss_caps.core.limits import VOID
from napari_nss_caps.core.resizing import working_image
from napari_nss_caps.depth.examples import SYNTHETIC, Source, Truth
from napari_nss_caps.depth.synthetic.layout import Layout
from napari_nss_caps.depth.synthetic.materials import Materials, cut_out
from napari_nss_caps.depth.synthetic.rendering import render
from napari_nss_caps.depth.views import SMALL_SHAPE, View

_LENDERS = 4
_OVERSAMPLING = 1.5


def synthetic_sources(real: Sequence[Source], count: int) -> list[Source]:
    """`count` scenes, each with the textures and masked objects of a few `real` photographs."""
    sizes = Counter(source.set for source in real)
    chances = np.array([sizes[s.set] ** -0.5 * (3 if s.has_masks else 1) for s in real])
    sources = []
    for seed in range(count):
        drawn = np.random.default_rng(seed).choice(len(real), _LENDERS, p=chances / chances.sum())
        lenders = [real[index] for index in drawn]
        files = [path for lender in lenders for path in lender.files]
        shape = SMALL_SHAPE if seed % 6 else BACKBONES["dinov2"].working_shape(3, 4)
        view = View(shape).toned(np.random.default_rng([seed, 1]))
        make = partial(_make_scene, seed, lenders, shape)
        sources.append(Source(f"{SYNTHETIC}-{seed}", SYNTHETIC, files, make, 1, view))
    return sources


def _make_scene(seed: int, lenders: Sequence[Source], shape: tuple[int, int]) -> Truth:
    rng = np.random.default_rng([seed, 2])
    photographs, figures = [], []
    for lender in lenders:
        truth = lender.read()
        size = BACKBONES["dinov2"].working_shape(*truth.objects.shape)
        seen = working_image(*checked_image(truth.image), size, torch.device("cpu"))
        photographs.append(seen[0].permute(1, 2, 0).contiguous().numpy())
        objects = cv2.resize(truth.objects, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        # An object that the frame cuts off could not stand by itself.
        left_out = [0, VOID, *objects[[8, -9]].flat, *objects[:, [8, -9]].flat]
        for number in np.setdiff1d(objects, left_out)[:2]:
            if (objects == number).mean() > 0.01:
                figures.append(cut_out(photographs[-1], objects == number))
    large = (round(shape[0] * _OVERSAMPLING), round(shape[1] * _OVERSAMPLING))
    layout = Layout(rng, Materials(rng, photographs), figures, large)
    picture, depth = render(layout.faces, layout.camera, rng)
    picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.2, 0.8))
    picture = picture + rng.uniform(0, 0.02) * rng.standard_normal((*large, 1), np.float32)
    return Truth(picture.clip(0, 1), depth, np.isnan(depth), np.full(large, VOID, np.uint8))
