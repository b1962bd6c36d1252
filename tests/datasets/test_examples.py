"""The public example data, against what Pillow and SciPy read from the same files."""

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

from napari_nss_caps import RangeDataset, VOCDataset, read_labels


def test_voc2012(data_root):
    sizes = [len(VOCDataset(data_root / "VOC2012", split)) for split in ("train", "val", None)]
    assert sizes == [311, 161, 472]
    dataset = VOCDataset(data_root / "VOC2012")
    for sample in dataset[::16]:
        for part in ("image", "labels", "instances"):
            with Image.open(getattr(sample, f"{part}_path")) as picture:
                np.testing.assert_array_equal(getattr(sample, part), picture)
        in_mask = {dataset.class_names[label] for label in set(sample.labels.flat) - {0, 255}}
        assert in_mask <= {box.name for box in sample.boxes}


@pytest.mark.filterwarnings("ignore:.*19 listed ids")
@pytest.mark.parametrize(
    ("folder", "count", "in_first_mask", "first_boxes"),
    [
        ("cvat-mask", 1, ["background", "tool"], []),
        ("cvat-xml", 3, [], ["Banana"]),
        ("greyscale-mask", 1, ["background", "bicycle", "person"], []),
        ("labelimg", 2, [], ["xiangji", "pingpang"]),
        ("labelme-bbox", 3, [], ["person", "person"]),
        ("labelme-semantic", 3, ["background", "bottle", "person"], []),
        ("person-parts", 1, [], ["tvmonitor", "person"]),
        ("roboflow-layout", 3, [], ["label_0"]),
        ("sbd", 2, ["background", "bottle", "chair", "person"], []),
    ],
)
def test_voc_exports(data_root, folder, count, in_first_mask, first_boxes):
    dataset = VOCDataset(data_root / "voc-exports" / folder)
    first = dataset[0]
    labels = [] if first.labels is None else np.unique(first.labels[first.labels != 255])
    assert len(dataset) == count
    assert [dataset.class_names[label] for label in labels] == in_first_mask
    assert [box.name for box in first.boxes] == first_boxes
    assert len(dataset.missing) == (19 if folder == "cvat-mask" else 0)


def test_masks_in_other_forms(data_root):
    exports = data_root / "voc-exports"
    for sample in VOCDataset(exports / "labelme-semantic"):
        npy = exports / "labelme-semantic/SegmentationClassNpy" / f"{sample.id}.npy"
        np.testing.assert_array_equal(read_labels(npy), sample.labels)
    for sample in VOCDataset(exports / "sbd"):
        expected = loadmat(sample.instances_path)["GTinst"]["Segmentation"][0, 0]
        np.testing.assert_array_equal(sample.instances, expected)


@pytest.mark.filterwarnings("error")
def test_original_range_formats_agree_with_their_plain_copies(data_root):
    copies = RangeDataset(data_root / "rgbd")
    assert len(copies) == 1075
    originals = {scene.name: scene for scene in RangeDataset(data_root / "range-formats")}
    assert list(originals) == ["img-op31-p-220t000", "Pipes", "Recycle", "Teddy"]
    for name, copy in [
        ("Recycle", "middlebury-recycle"),
        ("img-op31-p-220t000", "make3d-op31-p-220t000"),
    ]:
        original, plain = originals[name], copies[copies.names.index(copy)]
        assert np.nanmedian(original.range) == pytest.approx(np.nanmedian(plain.range), rel=0.02)
        assert original.beyond.mean() == pytest.approx(plain.beyond.mean(), abs=0.02)
