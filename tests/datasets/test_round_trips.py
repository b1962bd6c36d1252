import csv
import tempfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes, integer_dtypes
from scipy.io import savemat

import napari_nss_caps as nc
from napari_nss_caps.datasets.array_files import read_mat
from napari_nss_caps.datasets.formats.png_chunks import Layout, assemble
from napari_nss_caps.datasets.formats.png_rows import decode_rows
from napari_nss_caps.datasets.orientation import turn_points_upright, turn_upright
from napari_nss_caps.datasets.safe_names import safe_name, unique_names

quick = settings(derandomize=True, database=None, deadline=None, max_examples=30)
shapes = array_shapes(min_dims=2, max_dims=2, max_side=12)
texts = st.text(max_size=6) | st.text(" \t#=+-@'\":,<&.1a", max_size=5)
sides = st.integers(-5, 10**6) | st.floats(-5, 1e6)


@contextmanager
def new_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@quick
@given(arrays(np.uint8, shapes))
def test_labels(labels):
    with new_folder() as folder:
        read = nc.read_labels(nc.write_labels(folder / "a.png", labels))
    np.testing.assert_array_equal(read, labels, strict=True)


@settings(quick, max_examples=60)
@given(
    st.sampled_from([(1, 1), (7, 5), (3, 40_000), (40_000, 2), (150, 301), (1100, 1000)]),
    st.sampled_from([(0, 1), (2, 3), (4, 2), (6, 4)]),
    st.sampled_from([8, 16]),
    st.sampled_from([1, 2, 5]),
    st.integers(1, 40),
    st.integers(0, 2**16),
)
def test_png_rows_match_libpng(shape, colour, bits, filters, parts, seed):
    generator, (height, width) = np.random.default_rng(seed), shape
    row_bytes = 1 + width * colour[1] * bits // 8
    rows = np.resize(generator.integers(0, 256, 50_000, np.uint8), (height, row_bytes))
    rows[:, 0] = generator.integers(0, filters, height)
    rows[: generator.integers(height), 1:] = 0  # So that a band can end for its size, too.
    layout, stream = Layout(width, height, bits, colour[0]), imagecodecs.deflate_encode(rows, 1)
    cuts = [0, *sorted(generator.integers(0, len(stream), parts - 1)), len(stream)]
    decoded = decode_rows(layout, (stream[start:end] for start, end in pairwise(cuts)))
    assert np.array_equal(decoded, np.atleast_3d(imagecodecs.png_decode(assemble(layout, stream))))


@quick
@given(
    arrays(
        integer_dtypes(endianness="=") | floating_dtypes(endianness="=", sizes=(32, 64)), shapes
    ),
    st.booleans(),
    st.booleans(),
)
def test_mat_matches_scipy(values, in_struct, compressed):
    variable = {"before": values.T, "Segmentation": values} if in_struct else values
    with new_folder() as folder:
        savemat(folder / "a.mat", {"a": values.T, "wanted": variable}, do_compression=compressed)
        np.testing.assert_array_equal(read_mat(folder / "a.mat", ["wanted"]), values, strict=True)


@quick
@given(arrays(np.float32, shapes), st.sampled_from(["m", None]))
def test_depth_as_tiff(depth, unit):
    before = depth.copy()
    with new_folder() as folder:
        read = nc.read_depth(*nc.write_depth(folder / "a.tif", depth, unit=unit))
    valid = np.isfinite(depth) & (depth > 0)
    np.testing.assert_array_equal(read.values, np.where(valid, depth, np.nan))
    np.testing.assert_array_equal(depth, before)
    assert read.unit == unit


@quick
@given(arrays(np.float32, shapes, elements=st.floats(1, 9999, width=32)), st.integers(-20, 20))
def test_depth_as_png(depth, exponent):
    depth = depth * np.float32(2.0**exponent)
    with new_folder() as folder:
        read = nc.read_depth(nc.write_depth(folder / "a.png", depth)[0])
    np.testing.assert_allclose(read.values, depth, rtol=0, atol=depth.max() / 65535)


@settings(quick, max_examples=60)
@given(
    texts.map(safe_name),
    st.lists(texts.map(str.strip).filter(bool), min_size=1, max_size=3),
    st.lists(st.tuples(sides, sides, sides, sides, st.booleans()), max_size=2),
    arrays(np.uint8, (3, 4, 3)),
)
def test_voc_sample(name, class_names, corners, image):
    labels = image[..., 0] % len(class_names)
    boxes = tuple(nc.Box(class_names[-1], *numbers) for numbers in corners)
    with new_folder() as folder:
        try:
            nc.write_voc(folder, name, image, labels, class_names, boxes=boxes)
        except nc.InputError:
            assert not any(folder.iterdir())
            reject()
        dataset = nc.VOCDataset(folder, "train")
        assert (dataset.ids, dataset.class_names) == ((name,), tuple(class_names))
        assert dataset[0].boxes == boxes
        np.testing.assert_array_equal(dataset[0].image, image)
        np.testing.assert_array_equal(dataset[0].labels, labels)


@quick
@given(st.lists(st.tuples(texts, st.floats(allow_nan=False)), min_size=1, max_size=4))
def test_table(rows):
    with new_folder() as folder:
        path = nc.write_table(folder / "a.csv", pd.DataFrame(rows, columns=["name", "value"]))
        with path.open(encoding="utf-8-sig", newline="") as file:
            read = list(csv.reader(file))[1:]
    for (name, value), (cell, number) in zip(rows, read, strict=True):
        assert cell in (name, f"'{name}")
        assert not cell.lstrip().startswith(tuple("=+-@"))
        assert float(number) == value


@quick
@given(st.lists(st.text("aA-2/. ", max_size=3), max_size=8))
def test_output_names_are_unique_and_safe(names):
    unique = unique_names(names, [Path("folder/a.jpg")] * len(names))
    assert len({name.casefold() for name in unique}) == len(names)
    assert all(name == safe_name(name) for name in unique)


@quick
@given(shapes, st.integers(1, 8), st.sampled_from(["u1", "u2", "f4", "f8"]), st.booleans())
def test_points_turn_with_their_pixels(shape, orientation, dtype, colour):
    full = (*shape, 3) if colour else shape
    stored = np.arange(np.prod(full)).reshape(full).astype(dtype)
    upright = turn_upright(stored, orientation)
    points = turn_points_upright(np.stack(np.indices(shape), -1), upright.shape, orientation)
    np.testing.assert_array_equal(upright[points[..., 0], points[..., 1]], stored, strict=True)
