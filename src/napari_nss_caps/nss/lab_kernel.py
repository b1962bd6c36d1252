"""`core.colour.srgb_to_lab` as one fused CPU loop, ten times faster."""

import numpy as np

from napari_nss_caps.core.colour import D65_WHITE, XYZ_FROM_RGB
from napari_nss_caps.core.kernels import kernel, map_threads

_MIX = (np.array(XYZ_FROM_RGB) / np.array(D65_WHITE)[:, None]).astype(np.float32)
_STRIP_PIXELS = 1 << 17
_F = np.float32


def lab_planes(pixels: np.ndarray, white: float, lightness_only: bool) -> np.ndarray:
    """Convert (H, W, 3) or (H, W, 1) sRGB to (3, H, W) CIELAB, or to (1, H, W) of L* alone."""
    height, width, depth = pixels.shape
    out = np.empty((1 if lightness_only else depth, height, width), np.float32)
    rows = max(1, _STRIP_PIXELS // width)

    def convert(top: int) -> None:
        strip = np.divide(pixels[top : top + rows], white, dtype=np.float32, order="C")
        _convert(strip.reshape(len(strip), -1), top, out)

    map_threads(convert, range(0, height, rows), out.size)
    return out


@kernel
def _convert(strip: np.ndarray, top: int, out: np.ndarray) -> None:
    width, size = out.shape[2], strip.shape[1]
    linear, base, root = np.empty(size, _F), np.empty(size, _F), np.empty(size, _F)
    xyz, roots = np.empty((3, width), _F), np.empty((3, width), _F)
    for y in range(len(strip)):
        encoded = strip[y]
        for i in range(size):
            shifted = (max(encoded[i], _F(0.04)) + _F(0.055)) * _F(1 / 1.055)
            base[i] = shifted * shifted
        _root(base, 5, root)
        for i in range(size):
            linear[i] = base[i] * root[i] if encoded[i] > _F(0.04045) else encoded[i] / _F(12.92)
        for axis in range(3) if len(out) == 3 else range(1, 2):
            mixed, result, (red, green, blue) = xyz[axis], roots[axis], _MIX[axis]
            if size == width:
                mixed = linear
            else:
                for x in range(width):
                    i = 3 * x
                    mixed[x] = red * linear[i] + green * linear[i + 1] + blue * linear[i + 2]
            _root(mixed, 3, result)
            for x in range(width):
                dark = _F(7.787) * mixed[x] + _F(16 / 116)
                result[x] = result[x] if mixed[x] > _F(0.008856) else dark
        for x in range(width):
            out[0, top + y, x] = _F(116) * roots[1, x] - _F(16)
        if len(out) == 3:
            for x in range(width):
                out[1, top + y, x] = _F(500) * (roots[0, x] - roots[1, x])
            for x in range(width):
                out[2, top + y, x] = _F(200) * (roots[1, x] - roots[2, x])


@kernel
def _root(values: np.ndarray, degree: int, out: np.ndarray) -> None:
    """Cube or fifth roots of positive numbers. Unlike `pow`, this vectorizes."""
    # Dividing a float's bits divides its logarithm, to within 6%. Halley's method does the rest.
    bits, guesses = values.view(np.int32), out.view(np.int32)
    share, bias = _F(1 / degree), _F(0x3F7A0000 * (1 - 1 / degree))
    for i in range(len(values)):
        guesses[i] = np.int32(_F(bits[i]) * share + bias)
    less, more = _F(degree - 1), _F(degree + 1)
    for i in range(len(values)):
        value, root = values[i], out[i]
        for _ in range(2):
            power = root * root * root * (root * root if degree == 5 else _F(1))
            root += _F(2) * root * (value - power) / (more * power + less * value)
        out[i] = root
