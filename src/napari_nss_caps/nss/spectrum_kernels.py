"""The compiled loops of `cpu_spectrum`. Complex numbers lie in them as pairs of real ones.

Indices that count down are cast to unsigned, or Numba's test for a negative index would stop the
loop from vectorizing.
"""

import numpy as np
from numba.extending import register_jitable

from napari_nss_caps.core.kernels import kernel


@kernel
def extend(
    pixels: np.ndarray,
    mean: float,
    rows: tuple[np.ndarray, ...],
    columns: tuple[np.ndarray, ...],
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """Put `pixels - mean` and its `borders.extension` in `out`, each row at its place."""
    height, width = pixels.shape
    after, before, fade = columns
    for y in range(height):
        source, row = pixels[y], out[places[y]]
        for x in range(width):
            row[x] = source[x] - mean
        for x in range(len(fade)):
            row[width + x] = row[after[x]] + fade[x] * (row[before[x]] - row[after[x]])
    width += len(fade)
    after, before, fade = rows
    for y in range(len(fade)):
        start, end, row = out[places[after[y]]], out[places[before[y]]], out[places[height + y]]
        for x in range(width):
            row[x] = start[x] + fade[y] * (end[x] - start[x])


@kernel
def unfold(values: np.ndarray, turns: np.ndarray) -> None:
    """Turn the inverse transform of paired columns into the real FFT, which has one more column."""
    height, half = len(values), len(turns) - 1
    rows = np.empty((2, half + 1), values.dtype)
    for y in range(height // 2 + 1):
        for side in range(2):
            source, kept = values[-y if side else y], rows[side]
            for x in range(half):
                kept[x] = source[x]
            kept[half] = source[0]
        for side in range(2):
            result, here, other = values[-y if side else y], rows[side], rows[1 - side]
            for x in range(half + 1):
                opposite = here[x].conjugate()
                result[x] = opposite + turns[x] * (other[np.uint64(half - x)] - opposite)


@register_jitable
def _frequency(turn: int) -> int:
    """0, -1, 1, -2, ...: opposite rows read the same memory, so they follow each other."""
    return -(turn + 1) // 2 if turn % 2 else turn // 2


@register_jitable
def _gain(radial: float, cosine: float, bits: tuple[int, ...]) -> float:
    for bit in range(len(bits)):
        radial = radial * cosine if bits[bit] else radial
        cosine *= cosine
    return radial


@kernel
def filtered(
    spectrum: np.ndarray,
    table: np.ndarray,
    twiddles: np.ndarray,
    bits: tuple[int, ...],
    directions: np.ndarray,
    width: int,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """Put the spectra of bands in `out`, folded if their `width` is even, each row at its place."""
    height, half, real = out.shape[1], width // 2, out.dtype.type
    here_re, here_im, other_re, other_im = twiddles[0], twiddles[1], twiddles[2], twiddles[3]
    for turn in range(height):
        y = _frequency(turn)
        radial, inverse = table[0, abs(y)], table[1, abs(y)]
        here, other = spectrum[y], spectrum[-y]
        for k in range(len(out)):
            across, down, result = directions[k, 0], directions[k, 1] * real(y), out[k, places[y]]
            if width % 2:
                for x in range(half + 1):
                    gain = _gain(radial[x], (real(np.int32(x)) * across + down) * inverse[x], bits)
                    a, b = gain * here[2 * x], gain * here[2 * x + 1]
                    result[2 * x] = a * here_re[x] - b * here_im[x]
                    result[2 * x + 1] = a * here_im[x] + b * here_re[x]
                continue
            for x in range(half):
                gain = _gain(radial[x], (real(np.int32(x)) * across + down) * inverse[x], bits)
                a, b = gain * here[2 * x], gain * here[2 * x + 1]
                # The frequency (x - half, y) is the conjugate of (half - x, -y).
                at = np.uint64(half - x)
                gain = _gain(
                    radial[at], (real(np.int32(x - half)) * across + down) * inverse[at], bits
                )
                c, d = gain * other[at + at], gain * other[at + at + np.uint64(1)]
                result[2 * x] = a * here_re[x] - b * here_im[x] + c * other_re[x] + d * other_im[x]
                result[2 * x + 1] = (
                    a * here_im[x] + b * here_re[x] + c * other_im[x] - d * other_re[x]
                )


@kernel
def add_filtered(
    spectra: np.ndarray,
    table: np.ndarray,
    twiddles: np.ndarray,
    bits: tuple[int, ...],
    directions: np.ndarray,
    width: int,
    total: np.ndarray,
) -> None:
    """Filter whole `spectra` of the form that `filtered` gives, and add them to `total`.

    Columns of `total` that are their own mirror images get only half of their due.
    """
    height, half, real = spectra.shape[1], width // 2, total.dtype.type
    here_re, here_im, other_re, other_im = twiddles[0], twiddles[1], twiddles[2], twiddles[3]
    size = real(height * width / 2)
    for turn in range(height):
        y = _frequency(turn)
        radial, inverse = table[0, abs(y)], table[1, abs(y)]
        here, other = total[y], total[-y]
        for k in range(len(spectra)):
            across, down, band = directions[k, 0], directions[k, 1] * real(y), spectra[k, y]
            for x in range(half + width % 2):
                weight = size + size if width % 2 and x else size
                cosine = (real(np.int32(x)) * across + down) * inverse[x]
                gain = _gain(weight * radial[x], cosine, bits)
                a, b = gain * band[2 * x], gain * band[2 * x + 1]
                here[2 * x] += a * here_re[x] + b * here_im[x]
                here[2 * x + 1] += b * here_re[x] - a * here_im[x]
            for x in range(0 if width % 2 else half):
                at = np.uint64(half - x)
                cosine = (real(np.int32(x - half)) * across + down) * inverse[at]
                gain = _gain(size * radial[at], cosine, bits)
                a, b = gain * band[2 * x], gain * band[2 * x + 1]
                other[at + at] += a * other_re[x] + b * other_im[x]
                other[at + at + np.uint64(1)] += a * other_im[x] - b * other_re[x]
