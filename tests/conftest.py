import os
from pathlib import Path

import numpy as np
import pytest
from skimage import data

# A stalled hub should fail a test, and the client overflows on a timeout of over 24 days.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"


@pytest.fixture(scope="session")
def data_root():
    """The folder of public example data."""
    if not os.environ.get("NSS_CAPS_DATA"):
        pytest.skip("NSS_CAPS_DATA does not name the folder of example data")
    return Path(os.environ["NSS_CAPS_DATA"])


@pytest.fixture(scope="session")
def motorcycle():
    """A photograph that no model was trained on, and its range in metres, with real holes."""
    image, _, disparity = data.stereo_motorcycle()
    return image, np.where(np.isfinite(disparity), 192 / (disparity + 31.1), np.nan)
