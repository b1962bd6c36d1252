"""The paper's statistics as one would script them with pyrtools and SciPy."""

import numpy as np
import pyrtools
from scipy import ndimage, optimize, special
from skimage.color import rgb2lab

GAUSSIAN = np.exp(-0.5 * (np.arange(-4, 5) / 4.5) ** 2)
DEGREES = np.arange(8) * 22.5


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


def scene_statistics(image: np.ndarray, distance: np.ndarray) -> dict[tuple, np.ndarray]:
    """Give (rho, beta) of every orientation, and the sine, by channel, scale and direction."""
    holes = np.isnan(distance)
    nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    planes = dict(zip("Lab", np.moveaxis(rgb2lab(image), -1, 0), strict=True))
    planes["range"] = 100 * distance[tuple(nearest)] / np.nanmedian(distance)
    results = {}
    for channel, plane in planes.items():
        coefficients = pyrtools.pyramids.SteerablePyramidFreq(plane, 5, 7).pyr_coeffs
        for scale in range(5):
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
                sine = optimize.curve_fit(exp_sine, DEGREES - turn, rho, (1, 1, 0))[0]
                results[channel, scale + 1, direction] = np.concatenate([rho, beta, sine])
    return results
