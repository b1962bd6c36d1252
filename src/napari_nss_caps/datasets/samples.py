"""Sample photographs. They ship inside scikit-image, so nothing is downloaded."""

import numpy as np
from skimage import data

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.calibration import Calibration
from napari_nss_caps.datasets.inputs import Reading
from napari_nss_caps.datasets.scene import Scene

_PHOTOGRAPHS = {"astronaut": data.astronaut, "cat": data.chelsea, "coffee": data.coffee}
SAMPLES = ("motorcycle", *_PHOTOGRAPHS)
# From scikit-image's description of its copy, which is a quarter of Middlebury's size.
_MOTORCYCLE = Calibration(
    focal_length=994.978,
    principal_point=(311.193, 254.877),
    baseline=193.001,
    disparity_offset=31.086,
)


def load_sample(name: str = "motorcycle") -> Reading:
    """Give a sample's `.image`, and its `.range` and `.scene` or None.

    Args:
        name: "motorcycle", a Middlebury 2014 scene (Scharstein et al.) with its range in metres,
            or one of the photographs "astronaut", "cat" and "coffee".

    Examples:
        >>> load_sample("motorcycle").range.shape
        (500, 741)
    """
    if name not in SAMPLES:
        raise InputError(f"name: expected one of {', '.join(SAMPLES)}, got {name!r}.")
    if name in _PHOTOGRAPHS:
        return Reading(_PHOTOGRAPHS[name]())
    image, _, disparity = data.stereo_motorcycle()
    metres, camera = _MOTORCYCLE.depth(disparity), _MOTORCYCLE
    beyond = np.zeros(metres.shape, bool)
    scene = Scene(name, image, metres, beyond, "m", camera.focal_length, camera.principal_point)
    return Reading(image, scene)
