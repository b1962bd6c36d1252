import numpy as np
import pytest
from scipy import ndimage
from skimage import data


@pytest.fixture(scope="session")
def photograph():
    return data.astronaut()[:256, 96:416]


@pytest.fixture(scope="session")
def small_scenes():
    """Twelve different small photographs."""
    images = (data.astronaut(), data.chelsea(), data.coffee())
    return [
        image[y : y + 96, x : x + 112] for image in images for y in (40, 160) for x in (60, 220)
    ]


@pytest.fixture(scope="session")
def scipy_normalize():
    """Equation 1, written with SciPy."""

    def normalize(band, size=9, sigma=4.5, alpha=1e-4, subtract_mean=False):
        y, x = np.mgrid[:size, :size] - size // 2
        weights = np.exp(-(x**2 + y**2) / (2 * sigma**2))
        weights[size // 2, size // 2] = 0
        weights /= weights.sum()
        if subtract_mean:
            band = band - ndimage.correlate(band, weights, mode="reflect")
        return band / np.sqrt(alpha + ndimage.correlate(band**2, weights, mode="reflect"))

    return normalize


@pytest.fixture(scope="session")
def grating():
    def make(degrees, period=8.0, shape=(128, 160)):
        y, x = np.indices(shape)
        along = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
        return 0.5 + 0.3 * np.sin(2 * np.pi * along / period)

    return make
