from contextlib import contextmanager

import pytest


@pytest.fixture
def full_disk():
    """A block in which the system refuses to let any file grow past a few bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def full_disk():
        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))

    return full_disk
