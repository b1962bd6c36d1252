import numpy as np
import pytest

from napari_nss_caps import InputError, read_image, read_images
from napari_nss_caps.datasets.read_ahead import read_ahead


def test_order_is_kept_and_a_failure_stays_with_its_item(put):
    paths = [put(f"{value}.png", np.full((4, 4), value, np.uint8)) for value in range(80)]
    paths[3].write_bytes(b"")
    readings = list(read_ahead(paths, read_image, lambda path: path))
    assert [path for path, _ in readings] == paths
    with pytest.raises(InputError, match=r"3.png.*empty"):
        readings.pop(3)[1].result()
    assert all(future.result()[0, 0] == int(path.stem) for path, future in readings)


@pytest.mark.parametrize(("side", "taken"), [(8, 65), (3000, 5), (6000, 2), (None, 1)])
def test_how_far_it_runs_ahead(put, side, taken):
    path = put("header.pgm", f"P5 {side} {side} 255 ") if side else None
    items = iter(range(100))
    assert next(read_ahead(items, str, lambda item: path))[0] == 0
    assert next(items) == taken


def test_read_images_keeps_the_order_and_names_a_bad_file_in_its_turn(put):
    paths = [put(f"{value}.png", np.full((4, 4), value, np.uint8)) for value in range(5)]
    paths[3].write_bytes(b"damaged")
    images = read_images(map(str, paths))
    assert [next(images)[0, 0] for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError, match=r"3\.png"):
        next(images)
    with pytest.raises(InputError, match="list of files"):
        next(read_images(paths[0].parent))
