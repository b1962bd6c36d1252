"""The peers: the paper's statistics as one would script them with plenoptic, pyrtools and SciPy.

Each uses this package's default settings, except that the peers' pyramids wrap their borders.
"""

import functools
import warnings
from typing import Any

import numpy as np
from scipy import ndimage, optimize, special
from skimage.color import rgb2lab

GAUSSIAN = np.exp(-0.5 * (np.arange(-4, 5) / 4.5) ** 2)
DEGREES = np.arange(8) * 22.5


def scale_count(shape: tuple[int, ...]) -> int:
    """Five scales, or as many as fit."""
    return min(5, min(shape[:2]).bit_length() - 3)


def pyrtools_pyramid(x: np.ndarray, scales: int | None = None) -> Any:
    """Give a pyramid with `pyr_coeffs` and `recon_pyr()`."""
    import pyrtools

    with warnings.catch_warnings(action="ignore"):  # Odd sizes do not reconstruct exactly.
        return pyrtools.pyramids.SteerablePyramidFreq(x, scales or scale_count(x.shape), 7)


def plenoptic_pyramid(x: Any, device: str = "cpu") -> dict[Any, Any]:
    """Give the coefficients of a float32 array as arrays, and those of a tensor as tensors."""
    import torch

    parts = _plenoptic(tuple(x.shape), device)(torch.as_tensor(x, device=device)[None, None])
    return parts if torch.is_tensor(x) else {key: parts[key].cpu().numpy() for key in parts}


def plenoptic_reconstruct(parts: dict[Any, Any], device: str = "cpu") -> Any:
    """Invert `plenoptic_pyramid` of a tensor."""
    return _plenoptic(tuple(parts["residual_highpass"].shape[-2:]), device).recon_pyr(parts)


@functools.cache
def _plenoptic(shape: tuple[int, int], device: str) -> Any:
    """Its filters are built once a size, as ours are."""
    import plenoptic

    with warnings.catch_warnings(action="ignore"):
        return plenoptic.process.SteerablePyramidFreq(shape, scale_count(shape), 7).to(device)


def normalize(band: np.ndarray) -> np.ndarray:
    """Equation 1, with separable filters."""
    energy = band * band
    around = ndimage.correlate1d(ndimage.correlate1d(energy, GAUSSIAN, 0), GAUSSIAN, 1) - energy
    return band / np.sqrt(1e-4 + around / (GAUSSIAN.sum() ** 2 - 1))


def fit_bggd(x: np.ndarray, y: np.ndarray, rho: float) -> float:
    """Give beta by maximum likelihood, with alpha profiled out and the Gaussian as first guess."""
    xx, xy, yy = x * x, x * y, y * y

    def cost(parameters: np.ndarray) -> float:
        r, ratio, beta = np.tanh(parameters[0]), *np.exp(parameters[1:])
        squares = (xx / ratio - 2 * r * xy + yy * ratio) / np.sqrt(1 - r * r)
        log_power = np.log(beta * np.mean(squares**beta))
        return special.gammaln(1 / beta) - np.log(beta) + (log_power + 1) / beta

    bounds = [(-5, 5), (-2, 2), (-3, 2.5)]
    best = optimize.minimize(cost, [np.arctanh(rho), 0, 0], bounds=bounds, tol=1e-6)
    return float(np.exp(best.x[2]))


def exp_sine(degrees: np.ndarray, amplitude: float, exponent: float, offset: float) -> np.ndarray:
    """Equation 4."""
    return amplitude * (np.sin(np.radians(degrees)) ** 2) ** exponent + offset


def scene_statistics(image: np.ndarray, distance: np.ndarray | None = None) -> dict[tuple, Any]:
    """Give (rho, beta) of every orientation, and the sine, by channel, scale and direction."""
    planes = dict(zip("Lab", np.moveaxis(rgb2lab(image), -1, 0), strict=True))
    if distance is not None:
        holes = np.isnan(distance)
        nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
        planes["range"] = 100 * distance[tuple(nearest)] / np.nanmedian(distance)
    results = {}
    for channel, plane in planes.items():
        coefficients = pyrtools_pyramid(plane).pyr_coeffs
        for scale in range(scale_count(plane.shape)):
            bands = np.array([normalize(coefficients[scale, k]) for k in range(8)])
            near = np.zeros(bands.shape[1:], bool)
            if channel == "range":
                near[tuple(np.argwhere(holes).T >> scale)] = True
            clear = ~ndimage.maximum_filter(near, 9)
            for direction, turn, first, second in (
                ("horizontal", 0, np.s_[:, :-1], np.s_[:, 1:]),
                ("vertical", 90, np.s_[:-1], np.s_[1:]),
            ):
                both = clear[first] & clear[second]
                if both.sum() < 200:
                    continue
                fits = []
                for band in bands:
                    x, y = band[first][both], band[second][both]
                    rho = np.corrcoef(x, y)[0, 1]
                    fits.append((rho, fit_bggd(x, y, rho)))
                rho, beta = np.transpose(fits)
                sine = optimize.curve_fit(exp_sine, DEGREES - turn, rho, (1, 1, 0), maxfev=10**5)[0]
                results[channel, scale + 1, direction] = np.concatenate([rho, beta, sine])
    return results


def local_maps(image: np.ndarray) -> dict[str, np.ndarray]:
    """Give rho, kurtosis and the sine of L* at scale 2, in windows of 64 pixels, one every 16.

    Window sums are box filters, and all windows share one grid search for the exponent.
    """
    coefficients = pyrtools_pyramid(rgb2lab(image)[..., 0], 2).pyr_coeffs

    def means(values: np.ndarray) -> np.ndarray:
        rows = ndimage.uniform_filter1d(values, 32, 1)[:, 4::8]
        return ndimage.uniform_filter1d(rows, 32, 0)[4::8]

    rho, kurtosis = [], []
    for k in range(8):
        band = normalize(coefficients[1, k])
        x, y = band[:, :-1], band[:, 1:]
        products = x * x, x * y, y * y
        mx, my, xx, xy, yy = map(means, (x, y, *products))
        rho.append((xy - mx * my) / np.sqrt((xx - mx * mx) * (yy - my * my)))
        x4, x3y, x2y2, xy3, y4 = (means(products[i // 2] * products[-(-i // 2)]) for i in range(5))
        total = yy * (yy * x4 - 4 * xy * x3y) + xx * (xx * y4 - 4 * xy * xy3)
        kurtosis.append((total + (4 * xy * xy + 2 * xx * yy) * x2y2) / (xx * yy - xy * xy) ** 2)
    curves, exponents = np.stack(rho, axis=-1), np.geomspace(0.02, 50, 400)
    shapes = exp_sine(DEGREES, 1, exponents[:, None], 0)
    centred = shapes - shapes.mean(1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    best = np.abs(curves @ (centred.T / norms)).argmax(-1)
    amplitude = (curves * centred[best]).sum(-1) / norms[best] ** 2
    return {
        "rho": curves,
        "kurtosis": np.stack(kurtosis, axis=-1),
        "amplitude": amplitude,
        "exponent": exponents[best],
        "offset": curves.mean(-1) - amplitude * shapes.mean(1)[best],
    }
