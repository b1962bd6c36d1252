import csv
import json

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from napari_nss_caps import InputError, VOCDataset, read_labels, read_scene
from napari_nss_caps.datasets.boxes import Box
from napari_nss_caps.datasets.depth_writers import write_depth
from napari_nss_caps.datasets.label_writers import write_class_names, write_labels
from napari_nss_caps.datasets.palette import VOC_PALETTE
from napari_nss_caps.datasets.point_cloud import write_point_cloud
from napari_nss_caps.datasets.range_maps import read_depth
from napari_nss_caps.datasets.tables import write_table
from napari_nss_caps.datasets.voc_writer import write_voc

WRITERS = {
    "a.png": write_labels,
    "a_depth.png": write_depth,
    "a_depth.tif": write_depth,
    "a.ply": write_point_cloud,
    "a.csv": lambda path, values, **options: write_table(path, pd.DataFrame(values), **options),
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WRITERS)
def test_nothing_is_replaced_unasked(put, labels, tmp_path, name):
    path = put(name, "mine")
    with pytest.raises(InputError, match="already exists"):
        WRITERS[name](path, labels)
    assert contents(tmp_path) == {path: b"mine"}
    WRITERS[name](path, labels, overwrite=True)
    assert path.read_bytes() != b"mine"


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file(put, tmp_path, name):
    resource = pytest.importorskip("resource")
    path = put(name, "mine")
    noise = np.random.default_rng(0).integers(1, 200, (200, 200))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(InputError, match="could not be written") as raised:
            WRITERS[name](path, noise, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert name in str(raised.value)
    assert contents(tmp_path) == {path: b"mine"}


@pytest.mark.parametrize("values", [range(256), (0, 255), (0, 7), (3,)])
def test_labels_read_back_equal(tmp_path, values):
    labels = np.random.default_rng(0).choice(values, (30, 40))
    path = write_labels(tmp_path / "a.png", labels)
    with Image.open(path) as picture:
        np.testing.assert_array_equal(picture, labels)
        np.testing.assert_array_equal(picture.convert("RGB"), VOC_PALETTE[labels])
    np.testing.assert_array_equal(read_labels(path), labels)


def test_labels_that_would_wrap_are_refused(tmp_path):
    with pytest.raises(InputError, match="256 is not a label"):
        write_labels(tmp_path / "a.png", [[1, 256]])


def test_class_list_grows_but_is_not_renamed(tmp_path):
    for names in (["background", "ant"], ["background", "ant", "猫"], ["background"]):
        path = write_class_names(tmp_path, names)
    assert path.read_text("utf-8") == "background\nant\n猫\n"
    with pytest.raises(InputError, match="other classes"):
        write_class_names(tmp_path, ["background", "bee"])
    assert write_class_names(tmp_path, ["bee"], overwrite=True).read_text("utf-8") == "bee\n"


def test_voc_folder_reads_back_equal_here_and_in_torchvision(tmp_path, photo, labels):
    from torchvision.datasets import VOCSegmentation

    root, names = tmp_path / "VOCdevkit/VOC2012", ("background", *"abcdefghijklmno")
    boxes = (Box("<h> & co", 11, 6, 40, 25),)
    write_voc(root, "猫 1", photo, labels, names, instances=labels // 8, boxes=boxes)
    write_voc(root, "b", photo[::-1] / 255, labels[::-1], names, split="val")
    dataset = VOCDataset(root, "trainval")
    assert (dataset.ids, dataset.class_names, dataset[0].boxes) == (("猫 1", "b"), names, boxes)
    np.testing.assert_array_equal(dataset[0].instances, labels // 8)
    for sample, split, step in zip(dataset, ("train", "val"), (1, -1), strict=True):
        ((image, mask),) = VOCSegmentation(tmp_path, image_set=split)
        np.testing.assert_array_equal([image, sample.image], [photo[::step]] * 2)
        np.testing.assert_array_equal([mask, sample.labels], [labels[::step]] * 2)


def test_an_unchanged_jpeg_is_copied(voc_root, tmp_path):
    sample = VOCDataset(voc_root)[0]
    for name, image in [("same", sample.image), ("edited", 255 - sample.image)]:
        path = write_voc(tmp_path / "new", name, image, sample.labels, source=sample.image_path)[0]
        assert (path.read_bytes() == sample.image_path.read_bytes()) == (name == "same")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "a"}, "already exists"),
        ({"name": "../a"}, "no file name"),
        ({"class_names": ["background", *"abcdefghijklmno"]}, "other classes"),
        ({"class_names": ["background"]}, "label 8 belongs to no class"),
        ({"image": np.zeros((5, 5, 3), np.uint8)}, r"\(5, 5, 3\).*\(60, 90\)"),
    ],
)
def test_a_refused_sample_changes_no_file(voc_root, photo, labels, change, cause):
    before = contents(voc_root)
    with pytest.raises(InputError, match=cause):
        write_voc(voc_root, **{"name": "new", "image": photo, "labels": labels} | change)
    assert contents(voc_root) == before


def test_a_corrected_validation_sample_does_not_join_train(voc_root, photo, labels):
    write_voc(voc_root, "b", photo, labels * 0, overwrite=True)
    write_voc(voc_root, "d", photo, labels)
    assert VOCDataset(voc_root, "train").ids == ("a", "d")
    assert VOCDataset(voc_root, "trainval").ids == ("a", "b", "d")
    assert not VOCDataset(voc_root, "val")[0].labels.any()


@pytest.mark.parametrize("unit", ["m", None])
def test_depth_reads_back_from_both_formats_side_by_side(put, photo, ranges, tmp_path, unit):
    put("a.jpg", photo)
    (tiff,) = write_depth(tmp_path / "a_depth.tif", ranges, unit=unit)
    png, sidecar = write_depth(tmp_path / "a_depth.png", ranges, unit=unit)
    step = json.loads(sidecar.read_text())["metres_per_count" if unit else "units_per_count"]
    assert step < 30 / 2**15
    np.testing.assert_allclose(read_scene(png).range, ranges, rtol=0, atol=step / 2)
    np.testing.assert_array_equal([read_scene(tiff).range, tifffile.imread(tiff)], [ranges] * 2)
    assert read_scene(png).unit == read_scene(tiff).unit == unit


def test_sidecar_version_1_is_read(put):
    put("a.json", '{"format_version": 1, "units_per_count": 0.25}\n')
    depth = read_depth(put("a.png", np.uint16([[0, 2, 65535]])))
    np.testing.assert_array_equal(depth.values, [[np.nan, 0.5, 16383.75]])


def test_depth_png_keeps_a_users_sidecar_and_makes_no_hole(put, ranges, tmp_path):
    sidecar = put("a.json", "mine")
    with pytest.raises(InputError, match=r"a.json: it already exists"):
        write_depth(tmp_path / "a.png", ranges)
    with pytest.raises(InputError, match="does not fit in 16 bits"):
        write_depth(tmp_path / "b.png", [[1e-3, 1e4]])
    assert contents(tmp_path) == {sidecar: b"mine"}


def read_ply(path):
    header, _, body = path.read_bytes().partition(b"end_header\n")
    fields = [line.split()[1:] for line in header.decode().splitlines() if "property" in line]
    layout = [(name, {"float": "<f4", "uchar": "u1"}[kind]) for kind, name in fields]
    points = np.frombuffer(body, layout)
    assert f"element vertex {len(points)}\n" in header.decode()
    return header.decode(), points


def test_points_project_back_onto_their_pixels(tmp_path, photo, ranges):
    path = tmp_path / "a.ply"
    write_point_cloud(
        path, ranges, photo * np.uint16(257), focal_length=500, principal_point=(40, 31)
    )
    _, points = read_ply(path)
    rows, columns = np.nonzero(np.isfinite(ranges))
    np.testing.assert_array_equal(points["z"], ranges[rows, columns])
    np.testing.assert_allclose(points["x"] / points["z"] * 500 + 40, columns, atol=1e-4)
    np.testing.assert_allclose(points["y"] / points["z"] * 500 + 31, rows, atol=1e-4)
    np.testing.assert_array_equal(points[["red", "green", "blue"]].tolist(), photo[rows, columns])


def test_without_a_focal_length_the_field_of_view_is_stated(tmp_path):
    header, points = read_ply(
        write_point_cloud(tmp_path / "a.ply", np.ones((2, 100)), field_of_view=90)
    )
    assert "field of view 90 degrees" in header
    assert (points["x"].min(), points["x"].max()) == pytest.approx((-0.99, 0.99))


def test_table_keeps_numbers_and_defuses_formulas(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "a\r=b", '猫, "b"']
    table = pd.DataFrame({"name": texts, "=rho": -np.pi / np.arange(1, 9), "mixed": [-1, "-x"] * 4})
    table["kind"] = table["name"].astype("category")
    path = write_table(tmp_path / "a.csv", table)
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["name", "'=rho", "mixed", "kind"]
    safe = [f"'{text}" for text in texts[:6]] + texts[6:]
    assert [row[0] for row in rows] == [row[3] for row in rows] == safe
    assert [float(row[1]) for row in rows] == table["=rho"].tolist()
    assert [row[2] for row in rows[:2]] == ["-1", "'-x"]
    assert table["name"].tolist() == texts


def test_a_table_in_parts_equals_the_whole(tmp_path):
    table = pd.DataFrame({"name": ["a", "=b", "c"], "rho": [0.1, np.nan, -0.3]})
    parts = write_table(tmp_path / "parts.csv", (table[row : row + 1] for row in range(3)))
    assert parts.read_bytes() == write_table(tmp_path / "whole.csv", table).read_bytes()
