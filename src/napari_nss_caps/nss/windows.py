"""Statistics of neighbour pairs in many overlapping windows, from sums taken in one pass."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from napari_nss_caps.core.kernels import kernel

# Sums are of s = x + y and d = x - y, which stay well conditioned as the correlation nears 1.
_SUMS = 15
_N, _S, _D, _SS, _SD, _DD, _S4, _S3D, _S2D2, _SD3, _D4, _ABS, _GXX, _GYY, _GXY = range(_SUMS)
_BLOCK = 272  # Not a power of two, or the sums would compete for the same cache sets.

_BETAS = np.geomspace(10, 0.1, 256)
_KURTOSES = np.exp(gammaln(1 / _BETAS) + gammaln(3 / _BETAS) - 2 * gammaln(2 / _BETAS))


@dataclass(frozen=True, eq=False)
class Spans:
    """Windows along one axis of a band: window `i` covers `starts[i]:starts[i] + size`."""

    starts: np.ndarray
    size: int


def centred_spans(centres: np.ndarray, size: int, length: int) -> Spans:
    """Put windows of `size` around `centres`, moved inwards where they would leave `length`."""
    size = min(size, length)
    starts = np.floor(centres - (size - 1) / 2 + 0.5).astype(np.int64)
    return Spans(starts.clip(0, length - size), size)


class Windows:
    """A grid of windows on the bands of one scale.

    A pair counts if the 2 x 2 block that starts at its first member is `usable`, so `rows` and
    `columns` must stay one short of the band's far sides.
    """

    def __init__(
        self, rows: Spans, columns: Spans, usable: np.ndarray | None = None, vertical: bool = False
    ) -> None:
        if usable is None:
            blocks = np.ones((1, columns.starts[-1] + columns.size), bool)
        else:
            blocks = usable[:-1, :-1] & usable[1:, :-1] & usable[:-1, 1:] & usable[1:, 1:]
        cuts = np.union1d(rows.starts, rows.starts + rows.size)
        spans = (rows.starts, rows.size, columns.starts, columns.size)
        self._layout = (np.ascontiguousarray(blocks).view(np.uint8), vertical, cuts, *spans)
        self._shape = (len(rows.starts), _SUMS, len(columns.starts))

    def sums(self, band: np.ndarray) -> np.ndarray:
        """Sum the pairs of `band` in every window, for `WindowMoments`."""
        sums = np.zeros(self._shape, np.float32)
        _window_sums(band, *self._layout, sums)
        return sums.transpose(1, 0, 2)


class WindowMoments:
    """Moments of the `n` pairs in each window, from sums shaped (kinds, rows, columns, ...)."""

    def __init__(self, sums: np.ndarray) -> None:
        self.n = sums[_N]
        self._means = np.divide(sums, np.maximum(self.n, 1), order="C")

    def mean_square(self) -> np.ndarray:
        """Give the mean square of the pairs' first members."""
        means = self._means
        return np.maximum(means[_SS] + 2 * means[_SD] + means[_DD], 0) / 4

    def mean_magnitude(self) -> np.ndarray:
        """Give the mean absolute value of the pairs' first members."""
        return self._means[_ABS]

    def correlation(self, flat: float) -> np.ndarray:
        """Give Pearson's correlation, or NaN where either member's spread is at most `flat`."""
        s, d, ss, sd, dd = self._means[_S : _DD + 1]
        ss, sd, dd = ss - s * s, sd - s * d, dd - d * d
        first, second = ss + dd + 2 * sd, ss + dd - 2 * sd
        varies = np.minimum(first, second) > 4 * flat * flat
        return ((ss - dd) / np.sqrt(np.where(varies, first * second, np.nan))).clip(-1, 1)

    def shape(self) -> np.ndarray:
        """Give the beta, within 0.1 to 10, of the BGGD that has the pairs' (Mardia's) kurtosis."""
        ss, sd, dd, s4, s3d, s2d2, sd3, d4 = self._means[_SS : _D4 + 1].astype(np.float64)
        total = dd * (dd * s4 - 4 * sd * s3d) + ss * (ss * d4 - 4 * sd * sd3)
        total += (4 * sd * sd + 2 * ss * dd) * s2d2
        volume = ss * dd - sd * sd
        volume = np.where(volume > 1e-9 * (ss + dd) ** 2, volume, np.nan)
        return np.interp(total / (4 * volume * volume), _KURTOSES, _BETAS).astype(np.float32)

    def differences(self) -> np.ndarray:
        """Give the means of gx**2, gy**2 and gx * gy, for differences g between neighbours."""
        return self._means[_GXX:]


@kernel
def _window_sums(
    band: np.ndarray,
    weights: np.ndarray,
    vertical: bool,
    cuts: np.ndarray,
    tops: np.ndarray,
    height: int,
    lefts: np.ndarray,
    width: int,
    out: np.ndarray,
) -> None:
    """Sum the columns of each strip between two `cuts`, and add it to the windows that hold it."""
    end = lefts[-1] + width
    block = np.empty(_SUMS * _BLOCK, np.float32)
    columns, strip = np.empty((_SUMS, end), np.float32), np.empty(out.shape[1:], np.float32)
    for cut in range(len(cuts) - 1):
        for left in range(0, end, _BLOCK):
            size = min(_BLOCK, end - left)
            for i in range(len(block)):  # Numba does not vectorize assignment to a slice.
                block[i] = 0
            for y in range(cuts[cut], cuts[cut + 1]):
                counted = weights[min(y, len(weights) - 1), left:]
                _add_row(band[y, left:], band[y + 1, left:], counted, vertical, size, block)
            for kind in range(_SUMS):
                source, target = block[kind * _BLOCK :], columns[kind, left:]
                for x in range(size):
                    target[x] = source[x]
        for kind in range(_SUMS):
            for window in range(len(lefts)):
                inside, total = columns[kind, lefts[window] :], np.float32(0)
                for x in range(width):
                    total += inside[x]
                strip[kind, window] = total
        for window in range(len(tops)):
            if tops[window] <= cuts[cut] < tops[window] + height:
                source, target = strip.ravel(), out[window].ravel()
                for i in range(len(source)):
                    target[i] += source[i]


@kernel
def _add_row(
    row: np.ndarray,
    below: np.ndarray,
    counted: np.ndarray,
    vertical: bool,
    size: int,
    sums: np.ndarray,
) -> None:
    """Add one row's terms to `sums`, whose fixed layout lets the compiler vectorize the loop."""
    neighbours = below if vertical else row[1:]
    for x in range(min(size, _BLOCK)):
        weight = np.float32(counted[x])
        s, d = weight * (row[x] + neighbours[x]), weight * (row[x] - neighbours[x])
        ss, sd, dd = s * s, s * d, d * d
        falling, rising = weight * (below[x + 1] - row[x]), weight * (row[x + 1] - below[x])
        gx, gy = falling + rising, falling - rising
        sums[_N * _BLOCK + x] += weight
        sums[_S * _BLOCK + x] += s
        sums[_D * _BLOCK + x] += d
        sums[_SS * _BLOCK + x] += ss
        sums[_SD * _BLOCK + x] += sd
        sums[_DD * _BLOCK + x] += dd
        sums[_S4 * _BLOCK + x] += ss * ss
        sums[_S3D * _BLOCK + x] += ss * sd
        sums[_S2D2 * _BLOCK + x] += ss * dd
        sums[_SD3 * _BLOCK + x] += sd * dd
        sums[_D4 * _BLOCK + x] += dd * dd
        sums[_ABS * _BLOCK + x] += weight * abs(row[x])
        sums[_GXX * _BLOCK + x] += gx * gx
        sums[_GYY * _BLOCK + x] += gy * gy
        sums[_GXY * _BLOCK + x] += gx * gy
