import os
from pathlib import Path

import pytest
import torch

# napari's parallel kernels set the OpenMP threads of the main thread to numba's number. Were that
# not torch's, a widget's worker and the test would round differently.
os.environ["NUMBA_NUM_THREADS"] = str(torch.get_num_threads())


@pytest.fixture(scope="session")
def data_root():
    """The folder of public example data."""
    if not os.environ.get("NSS_CAPS_DATA"):
        pytest.skip("NSS_CAPS_DATA does not name the folder of example data")
    return Path(os.environ["NSS_CAPS_DATA"])
