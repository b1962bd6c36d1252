import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.io import savemat

from napari_nss_caps import InputError, VOCDataset
from napari_nss_caps.datasets.boxes import Box
from napari_nss_caps.datasets.palette import VOC_CLASSES, VOC_PALETTE

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("path", "split", "ids"),
    [
        (".", None, "abc"),
        ("..", None, "abc"),
        ("../..", "train", "a"),
        (".", "val", "b"),
        (".", "Segmentation/val", "b"),
        (".", "Main/val", "cb"),
        ("SegmentationClass", None, "abc"),
        ("ImageSets/Main/val.txt", None, "cb"),
        ("SegmentationClass/b.png", None, "b"),
        ("SegmentationObject/a.png", None, "a"),
        ("Annotations/c.xml", None, "c"),
        ("JPEGImages/b.jpg", None, "b"),
    ],
)
def test_every_way_into_the_official_layout(voc_root, path, split, ids):
    dataset = VOCDataset(voc_root / path, split)
    assert (dataset.root, dataset.ids) == (voc_root, tuple(ids))
    assert dataset.class_names == VOC_CLASSES
    assert dataset.splits == ("train", "val", "Main/val")
    assert [sample.image.shape for sample in dataset] == [(60, 90, 3)] * len(ids)


def test_a_sample_has_its_parts(voc_root, labels):
    dataset = pickle.loads(pickle.dumps(VOCDataset(voc_root)))
    first, last = dataset[::2]
    np.testing.assert_array_equal(first.labels, labels)
    np.testing.assert_array_equal(first.instances, labels // 8 % 2)
    assert first.boxes == (Box("cat", 11, 6, 40, 25),)
    assert (last.labels, last.instances, len(last.files)) == (None, None, 2)
    assert [first.holds("person"), last.holds("person"), last.holds("cat")] == [True, False, True]


def test_files_are_read_only_when_asked_for(voc_root):
    for path in voc_root.glob("*/a.*"):
        path.write_bytes(b"")
    dataset = VOCDataset(voc_root)
    assert (len(dataset), dataset.class_names, dataset[1].labels.max()) == (3, VOC_CLASSES, 255)
    for part, name in [("image", "a.jpg"), ("labels", "a.png"), ("boxes", "a.xml")]:
        with pytest.raises(InputError, match=f"{name}.*empty"):
            getattr(dataset[0], part)


def test_litter_and_upper_case(voc_root, put, photo):
    for name in ("._a.jpg", ".DS_Store", "Thumbs.db"):
        put(voc_root / "JPEGImages" / name, "litter")
    put(voc_root / "JPEGImages" / "d [1].e\u0301.JPG", photo)
    assert VOCDataset(voc_root).ids == ("a", "b", "c", "d [1].e\u0301")
    assert len(VOCDataset(put(voc_root / "test.txt", "d [1].\u00e9"))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffb \r\n\r\n a\t\r\n",
        "b -1\na  1\nb 2",
        "b.jpg\na.jpg",
        "/JPEGImages/b.jpg /SegmentationClassAug/b.png\nJPEGImages\\a.jpg\n",
        '# two\n"b"\n"a" 1\n',
    ],
)
def test_split_lists_as_people_write_them(voc_root, put, text):
    put(voc_root / "ImageSets/Segmentation/mine.txt", text)
    assert VOCDataset(voc_root, "mine").ids == ("b", "a")


@pytest.mark.parametrize("split", [None, "val"])
def test_absent_ids_are_named_and_the_rest_opens(voc_root, put, split):
    put(voc_root / "ImageSets/Segmentation/val.txt", "gone\nb\nlost one\n")
    with pytest.warns(UserWarning, match="2 listed ids.*gone, lost one"):
        dataset = VOCDataset(voc_root, split)
    assert dataset.missing == ("gone", "lost one")
    assert "b" in dataset.ids


def test_what_is_no_dataset(voc_root, put, tmp_path):
    with pytest.raises(InputError, match=r"no split 'test'. Choose from train, val, Main/val"):
        VOCDataset(voc_root, "test")
    with pytest.raises(InputError, match=r"other.txt: none of its ids"):
        VOCDataset(put(voc_root / "other.txt", "x\ny"))
    with pytest.raises(InputError, match="absent: No such file"):
        VOCDataset(tmp_path / "absent")
    with pytest.raises(InputError, match="no images or annotations"):
        VOCDataset(put("empty/notes.md", "").parent)


def test_mask_of_another_shape_gives_both(voc_root, put, labels):
    put(voc_root / "SegmentationClass/a.png", labels[:50])
    with pytest.raises(InputError, match=r"a.png.*\(50, 90\).*\(60, 90\).*a.jpg"):
        _ = VOCDataset(voc_root)[0].labels


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("width", [60, 90])
@pytest.mark.parametrize("drawn_on", ["stored", "upright", "tagged"])
def test_mask_stays_on_a_rotated_photograph(put, photo, labels, orientation, width, drawn_on):
    mask = labels[:, :width]
    painted = photo[:, :width] // 2 + VOC_PALETTE[mask] // 2
    root = put("JPEGImages/a.jpg", painted, orientation=orientation).parents[1]
    with Image.open(put("tagged.png", mask, orientation=orientation)) as tagged:
        upright = np.array(ImageOps.exif_transpose(tagged))
    put(
        "SegmentationClass/a.png",
        upright if drawn_on == "upright" else mask,
        orientation=orientation if drawn_on == "tagged" else None,
    )
    np.testing.assert_array_equal(VOCDataset(root)[0].labels, upright)


def test_parts_and_attributes_are_not_objects(put, annotation):
    inside = (
        "<part><name>head</name><bndbox><xmin>2</xmin></bndbox></part><difficult>1</difficult>"
        "<attributes><attribute><name>rotation</name></attribute></attributes>"
    )
    text = "\ufeff\r\n" + annotation((" R&amp;D 猫 ", 1.5, " 2 ", 30, 40), inside=inside)
    dataset = VOCDataset(put("a.xml", text))
    assert dataset[0].boxes == (Box("R&D 猫", 1.5, 2, 30, 40, difficult=True),)
    assert dataset.class_names == ("background", "R&D 猫")
    with pytest.raises(InputError, match=r"a.xml: its photograph is missing"):
        _ = dataset[0].image


@pytest.mark.parametrize("box", [(11, 6, 40, 25), (10.0, 5.0, 40.0, 25.0), (40, 25, 11, 6)])
def test_box_corners_enclose_the_right_pixels(put, annotation, box):
    corners = VOCDataset(put("a.xml", annotation(("cat", *box))))[0].box_corners()
    assert corners.tolist() == [[[4.5, 9.5], [24.5, 39.5]]]  # Around labels[5:25, 10:40].


def test_boxes_turn_with_the_photograph_that_they_were_drawn_on(put, photo, annotation):
    put("a.jpg", photo, orientation=6)
    stored = VOCDataset(put("a.xml", annotation(("cat", 11, 6, 40, 25))))[0].box_corners()
    upright = VOCDataset(put("a.xml", annotation(("cat", 36, 11, 55, 40), size=(60, 90))))[0]
    assert stored.tolist() == upright.box_corners().tolist() == [[[9.5, 34.5], [39.5, 54.5]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<annotation><object>", "cut short"),
        ("<svg/>", "holds <svg>"),
        ("<annotation><object/></annotation>", "object 1 has no <name>"),
        ("<annotation><object><name>a</name></object></annotation>", "'' for <xmin>"),
        ("<annotation>" + "<a>" * 100, "limit of 64"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "not plain XML"),
    ],
)
def test_bad_xml(put, text, cause):
    with pytest.raises(InputError, match=f"a.xml.*{cause}"):
        _ = VOCDataset(put("a.xml", text))[0].boxes


def test_labelme_layout(put, photo, labels, tmp_path):
    put("class_names.txt", "\ufeff__ignore__\r\n_background_ \r\n\r\nred deer\r\n猫\r\n")
    mask = labels // 8 % 3
    for name in "ab":
        put(f"JPEGImages/{name}.jpg", photo)
    put("SegmentationClassVisualization/c.jpg", photo)
    put("SegmentationClassPNG/a.png", mask, palette=VOC_PALETTE)
    put("SegmentationClass/b.npy", mask)
    dataset = VOCDataset(tmp_path)
    assert dataset.class_names == ("background", "red deer", "猫")
    np.testing.assert_array_equal([sample.labels for sample in dataset], [mask, mask])


def test_roboflow_layout(put, photo, annotation, tmp_path):
    for split, name in [("train", "kiwi"), ("valid", "fig")]:
        put(f"{split}/a_jpg.rf.07cd.jpg", photo)
        put(f"{split}/a_jpg.rf.07cd.xml", annotation((name, 1, 1, 5, 5)))
    assert [sample.boxes[0].name for sample in VOCDataset(tmp_path)] == ["kiwi", "fig"]
    valid = VOCDataset(tmp_path, "val")
    assert (valid.ids, valid.class_names) == (("a_jpg.rf.07cd",), ("background", "fig", "kiwi"))


def test_annotations_beside_their_photographs(put, photo, labels, annotation, tmp_path):
    for name in ("a.jpg", "b.png", "c.jpg"):
        put(f"annotations/{name}", photo)
    files = [put(f"annotations/{name}", labels) for name in ("a.png", "b_mask.png")]
    files.append(put("annotations/c.xml", annotation()))
    assert [sample.files[1] for sample in VOCDataset(tmp_path / "annotations")] == files
    assert [VOCDataset(path)[0].image_path.stem for path in files] == ["a", "b", "c"]


def test_sbd_layout(put, photo, labels, tmp_path):
    put("img/a.jpg", photo)
    put("train.txt", "")
    put("val.txt", "a\n")
    savemat(put("cls/a.mat", ""), {"GTcls": {"Segmentation": labels}})
    savemat(put("inst/a.mat", ""), {"GTinst": {"Segmentation": labels // 8}})
    assert len(VOCDataset(tmp_path, "train")) == 0
    (sample,) = VOCDataset(tmp_path, "val")
    np.testing.assert_array_equal([sample.labels, sample.instances], [labels, labels // 8])


def test_ids_in_subfolders(put, photo, labels):
    put("JPEGImages/day 1/a.png", photo)
    put("ImageSets/Segmentation/default.txt", "day 1/a\n")
    mask = put("SegmentationClass/day 1/a.png", VOC_PALETTE[labels])
    for dataset in (VOCDataset(mask), VOCDataset(mask.parents[2], "default")):
        assert [(sample.id, len(sample.files)) for sample in dataset] == [("day 1/a", 2)]


def test_unlisted_classes_of_a_user_do_not_take_vocs_names(put, photo, labels, tmp_path):
    put("images/a.jpg", photo)
    put("masks/a.png", (labels == 8) * np.uint8(255))
    assert VOCDataset(tmp_path).class_names == ("background", "foreground")
    put("masks/a.png", labels % 3, palette=[0, 0, 0, 255, 0, 0, 0, 255, 0])
    assert VOCDataset(tmp_path).class_names == ("background", "class 1", "class 2")
