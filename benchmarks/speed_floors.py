"""For speed.py: the part of each job that no version of ours could leave out.

A floor that takes over half of the peer's time shows that twice its speed is out of reach.
"""

import functools
from collections.abc import Callable
from importlib import import_module as use
from pathlib import Path

import numpy as np

Job = Callable[[], object]


def _codec(path: Path) -> Job:
    return use("reading").codec_alone(path)


def band_stacks(shape: tuple[int, ...]) -> list[np.ndarray]:
    """For each scale of a mirrored pyramid, its real bands as complex ones half as wide."""
    scales = use("napari_nss_caps.nss.names").checked_scales(shape, None)
    height, width = use("napari_nss_caps.nss.borders").extended_shape(shape, scales, "reflect")
    # The finest scale's stack also holds the image itself and the highpass.
    counts = [10] + [8] * (scales - 1)
    return [np.full((n, height >> s, width >> s + 1, 2), 0, "f4") for s, n in enumerate(counts)]


def _ffts(path: Path) -> Job:
    """Those of one channel, in the fastest library and on every core, and a product for each."""
    cv2, stacks = use("cv2"), band_stacks(_image(path).shape[:2])
    map_threads = use("napari_nss_caps.core.kernels").map_threads

    def transform(stack: np.ndarray) -> None:
        for band in np.multiply(stack, stack, out=stack):
            cv2.dft(band, band, cv2.DFT_INVERSE)

    if stacks[0].size < 1e6:  # Threads would only queue for the GIL.
        return lambda: [transform(stack) for stack in stacks]
    return lambda: map_threads(transform, [band[None] for s in stacks for band in s], 10**6)


def _copy(path: Path) -> Job:
    return _image(path)[..., 1].astype(np.float32).copy


@functools.cache
def _backbone_arithmetic(thumbnail_tokens: int = 0) -> Job:
    """DINOv2-S's products, exponentials and norms at the working size, in their quickest forms."""
    torch = use("torch")
    use("napari_nss_caps.core.heap").keep_freed_memory()
    dtype = use("napari_nss_caps.core.precision").product_dtype(torch.device("cpu"))
    tokens, onednn, plain = 973, torch.ops.mkldnn, torch.nn.functional
    all_tokens = tokens + thumbnail_tokens

    def linear(inner: int, outer: int, then: str = "none") -> Job:
        x, weight = (torch.randn(rows, inner, dtype=dtype) for rows in (all_tokens, outer))
        if dtype == torch.float32:  # oneDNN is then the slower one.
            finish = torch.ops.aten.gelu_ if then == "gelu" else torch.Tensor.detach
            return lambda: finish(plain.linear(x, weight)).shape
        packed = onednn._reorder_linear_weight(weight)
        return lambda: onednn._linear_pointwise(x, packed, None, then, [], "none").shape

    x, part = torch.randn(all_tokens, 384), torch.randn(tokens, 64, dtype=dtype) / 8
    weights, answer = torch.empty(tokens, tokens, dtype=dtype), torch.empty_like(part)
    steps = [linear(384, 1152), linear(384, 384), linear(384, 1536, "gelu"), linear(1536, 384)]
    steps += 2 * [lambda: torch.layer_norm(x, [384]).shape]
    if dtype == torch.bfloat16:
        steps += 6 * [
            lambda: torch.mm(torch.mm(part, part.T, out=weights).exp2_(), part, out=answer)
        ]
    else:
        steps.append(lambda: plain.scaled_dot_product_attention(*3 * [part.expand(1, 6, -1, -1)]))
    return lambda: [step() for step in 12 * steps]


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
    "normalize": ("a copy", _copy),
    "statistics": ("FFTs", _ffts),
    "maps": ("FFTs", _ffts),
    "depth-headless": ("the backbone's arithmetic", lambda _: _backbone_arithmetic()),
    "depth": ("the backbone's arithmetic", lambda _: _backbone_arithmetic()),
    # Four thumbnails tell which way is up.
    "segment": ("the backbone's arithmetic", lambda _: _backbone_arithmetic(4 * 101)),
    "depth-nss": ("resizing", _resizing),
}
IMPORTS = {
    "statistics": "torch, numba, scipy.fft, pandas, matplotlib.figure",
    "depth-nss": "torch, numba",
    "depth": "torch",
    "segment": "torch",
}
"""What a command cannot do its job without."""
