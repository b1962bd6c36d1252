import errno

import pytest

from napari_nss_caps import InputError
from napari_nss_caps.core.files import atomic_write


def test_an_existing_file_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(InputError, match="already exists"), atomic_write(path) as partial:
        partial.write_text("new")
    assert path.read_text() == "old"
    with atomic_write(path, overwrite=True) as partial:
        partial.write_text("new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(seen), atomic_write(path, overwrite=True) as partial:
        partial.write_text("half")
        raise failure
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
