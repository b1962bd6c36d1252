import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_root():
    """The folder of public example data."""
    if not os.environ.get("NSS_CAPS_DATA"):
        pytest.skip("NSS_CAPS_DATA does not name the folder of example data")
    return Path(os.environ["NSS_CAPS_DATA"])
