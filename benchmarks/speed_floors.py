"""For speed.py: the part of each job that no version of ours could leave out.

A floor that takes over half of the peer's time shows that twice its speed is out of reach.
"""

import functools
from collections.abc import Callable
from importlib import import_module as use
from pathlib import Path
from typing import Any

import numpy as np

Job = Callable[[], object]


def _codec(path: Path) -> Job:
    return use("reading").codec_alone(path)


def _ffts(path: Path) -> Job:
    """Those of the mirrored domain, in the fastest library, and one product for each band."""
    cv2, shape = use("cv2"), _image(path).shape[:2]
    scales = use("napari_nss_caps.nss.names").checked_scales(shape, None)
    height, width = use("napari_nss_caps.nss.borders").extended_shape(shape, scales, "reflect")
    # The finest scale's stack also holds the image itself and the highpass.
    counts = [10] + [8] * (scales - 1)
    stacks = [np.zeros((n, height >> s, width >> s + 1, 2), "f4") for s, n in enumerate(counts)]
    return lambda: [
        cv2.dft(band, band, cv2.DFT_INVERSE)
        for stack in stacks
        for band in np.multiply(stack, stack, out=stack)
    ]


@functools.cache
def _backbone_arithmetic() -> Job:
    """DINOv2-S's matrix products and softmax at the working size, into buffers that exist."""
    torch = use("torch")
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    tokens = 973

    def product(rows: int, inner: int, columns: int) -> Any:
        shapes = (rows, inner), (inner, columns), (rows, columns)
        first, second, out = (torch.rand(shape, dtype=dtype) for shape in shapes)
        return functools.partial(torch.mm, first, second, out=out)

    linear = [product(tokens, *sides) for sides in ((384, 1152), (384, 384), (384, 1536))]
    linear.append(product(tokens, 1536, 384))
    ask, answer = product(tokens, 64, tokens), product(tokens, tokens, 64)
    head = [ask, lambda: torch.softmax(ask.keywords["out"], 1, out=answer.args[0]), answer]
    return lambda: [step() for step in 12 * (linear + 6 * head)]


def _resizing(path: Path) -> Job:
    """Looking at every pixel once, and filling two maps of the picture's size."""
    cv2, image, small = use("cv2"), _image(path), np.ones((72, 96), np.float32)
    return lambda: [cv2.mean(image), *(cv2.resize(small, image.shape[1::-1]) for _ in range(2))]


def _image(path: Path) -> np.ndarray:
    return np.array(use("PIL.Image").open(path))


FLOORS: dict[str, tuple[str, Callable[[Path], Job]]] = {
    "read-jpeg": ("libjpeg-turbo", _codec),
    "read-png": ("libpng's unfiltering", _codec),
    "pyramid": ("FFTs", _ffts),
    "depth": ("the backbone's arithmetic", lambda _: _backbone_arithmetic()),
    "segment": ("the backbone's arithmetic", lambda _: _backbone_arithmetic()),
    "depth-nss": ("resizing", _resizing),
}
IMPORTS = {
    "statistics": "torch, numba",
    "depth-nss": "torch, numba",
    "depth": "torch",
    "segment": "torch",
}
"""What a command cannot compute without."""
