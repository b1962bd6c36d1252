from fnmatch import fnmatchcase

import imagecodecs
import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.settings import get_settings
from npe2 import PluginManager, PluginManifest
from PIL import Image
from scipy.io import savemat
from skimage import data

from napari_nss_caps import InputError
from napari_nss_caps.datasets.boxes import Box
from napari_nss_caps.datasets.label_writers import write_class_names, write_labels
from napari_nss_caps.datasets.voc_writer import write_voc
from napari_nss_caps.layers.keys import CLASS_NAMES, DATASET, INDEX, ROLE

PLUGIN = "napari-nss-caps"
PHOTO = np.ascontiguousarray(data.chelsea()[::5, :450:5])
LABELS = np.zeros((60, 90), np.uint8)
LABELS[5:25, 10:40], LABELS[50:] = 15, 255
RANGE = np.linspace(2, 30, 5400).reshape(60, 90)
RANGE[:30, :45] = -1


def setup_module():
    PluginManager.instance().discover()


def open_roles(path, viewer=None):
    layers = (viewer or ViewerModel()).open(path, plugin=PLUGIN)
    return {layer.metadata.get(ROLE): layer for layer in layers}


@pytest.fixture
def voc(tmp_path):
    for name in ("2007_000032", "2007_000033"):
        boxes = [Box("person", 11, 6, 40, 25)]
        write_voc(tmp_path, name, PHOTO, LABELS, instances=LABELS == 15, boxes=boxes)
    return tmp_path


@pytest.fixture
def live(tmp_path):
    for side in "lr":
        (tmp_path / f"{side}Image001.png").write_bytes(imagecodecs.png_encode(PHOTO * np.uint16(9)))
        savemat(tmp_path / f"{side}Range001.mat", {"rangeImg": RANGE})
    return tmp_path


def test_every_pattern_matches_a_real_name_and_none_an_ordinary_picture():
    (reader,) = PluginManifest.from_distribution(PLUGIN).contributions.readers
    names = [
        *("a.xml", "a.mat", "disp0GT.pfm", "000032.png", "a_labels.png", "im1.png", "img-op1.jpg"),
        *(f"2007_000032.{extension}" for extension in ("jpg", "png", "npy")),
        *(f"{split}.txt" for split in ("train", "trainval", "test", "default")),
        *("lImage001.png", "rImage001LinRGB.png", "lRange001.png"),
        *(
            f"A_{kind}.{end}"
            for kind in ("depth", "range")
            for end in ("png", "tif", "tiff", "npy")
        ),
    ]
    ordinary = ["cells.png", "IMG_0001.jpg", "image001.png", "stack.tif", "a.npy", "notes.txt"]
    matches = {
        pattern: {name for name in names + ordinary if fnmatchcase(name, pattern.lower())}
        for pattern in reader.filename_patterns
    }
    assert all(matches.values())
    assert set().union(*matches.values()) == set(names)


@pytest.mark.parametrize(
    "path",
    [
        ".",
        "ImageSets/Segmentation/train.txt",
        "SegmentationClass/2007_000032.png",
        "Annotations/2007_000032.xml",
        "JPEGImages/2007_000032.jpg",
    ],
)
def test_voc_opens_from_any_of_its_files(voc, path):
    layers = open_roles(voc / path)
    assert list(layers) == ["image", "boxes", "instances", "classes"]
    np.testing.assert_array_equal(layers["classes"].data, LABELS)
    assert layers["image"].metadata[DATASET].ids[layers["image"].metadata[INDEX]] == "2007_000032"


def test_voc_in_a_real_viewer(viewer, voc):
    preferences = dict(get_settings().plugins.extension2reader)
    layers = open_roles(voc, viewer)
    classes, boxes = layers["classes"], layers["boxes"]
    assert (classes.get_color(15) * 255).round().tolist() == [192, 128, 128, 255]
    assert "class: person" in classes.get_status((10, 20))["coordinates"]
    assert "class: void" in classes.get_status((55, 20))["coordinates"]
    assert len(classes.metadata[CLASS_NAMES]) == 21
    assert boxes.text.values.tolist() == ["person"]
    assert boxes.data[0].tolist() == [[4.5, 9.5], [4.5, 39.5], [24.5, 39.5], [24.5, 9.5]]
    assert len(classes.metadata[DATASET]) == 2
    assert get_settings().plugins.extension2reader == preferences


def test_a_folder_opens_past_a_bad_first_item(voc):
    (voc / "JPEGImages/2007_000032.jpg").write_bytes(b"")
    with pytest.warns(UserWarning, match=r"2007_000032.jpg.*empty"):
        assert open_roles(voc)["image"].metadata[INDEX] == 1


def test_an_annotation_without_objects(tmp_path):
    (tmp_path / "a.xml").write_text("<annotation/>")
    assert open_roles(tmp_path / "a.xml")["boxes"].data == []


@pytest.mark.parametrize("name", [".", "lImage001.png", "lRange001.mat"])
def test_live_gives_both_views(live, name):
    layers = open_roles(live / name)
    assert [(layer.name, layer.visible) for layer in layers.values()] == [
        ("rImage001", False),
        ("rImage001 range", False),
        ("lImage001", True),
        ("lImage001 range", True),
    ]
    assert layers["range"].contrast_limits == pytest.approx([RANGE[0, 45], 30])


def test_holes_show_the_photograph(make_napari_viewer, live):
    viewer = make_napari_viewer(show=True)
    layers = open_roles(live, viewer)
    covered = viewer.export_figure(flash=False)
    layers["range"].visible = False
    changed = (covered != viewer.export_figure(flash=False)).any(axis=2)
    assert changed.shape == (60, 90)
    assert (changed[2:28, 2:43].mean(), changed[32:-2, 2:-2].mean()) == (0, 1)


def test_a_missing_half(live):
    (live / "lImage001.png").unlink()
    (live / "rRange001.mat").unlink()
    with pytest.raises(InputError, match=r"Put lImage001.png beside it"):
        open_roles(live / "lRange001.mat")
    with pytest.warns(UserWarning, match=r"Put rRange001.mat beside it"):
        assert list(open_roles(live / "rImage001.png")) == ["image"]


@pytest.mark.parametrize("name", ["im0.png", "mountain_range.png", "000001.png", "a_labels.png"])
@pytest.mark.parametrize("pixels", [PHOTO, PHOTO[..., 0]], ids=["colour", "grey"])
def test_a_photograph_that_matches_by_chance(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    for path in (tmp_path / name, tmp_path):
        (layer,) = open_roles(path).values()
        assert (type(layer).__name__, layer.colormap.name) == ("Image", "gray")
        np.testing.assert_array_equal(layer.data, pixels)


def test_arrays_that_match_by_chance(tmp_path):
    stack = np.arange(7 * 8 * 9, dtype=np.uint16).reshape(7, 8, 9)
    tifffile.imwrite(tmp_path / "cells_depth.tif", stack)
    np.save(tmp_path / "cells_range.npy", stack)
    np.save(tmp_path / "signed_depth.npy", -RANGE)
    savemat(tmp_path / "data.mat", {"values": -RANGE})
    expected = {"cells_depth.tif": stack, "cells_range.npy": stack}
    for name, values in (expected | {"signed_depth.npy": -RANGE, "data.mat": -RANGE}).items():
        (layer,) = open_roles(tmp_path / name).values()
        np.testing.assert_array_equal(layer.data, values)


def test_a_folder_of_tiff_planes_stays_a_stack(tmp_path):
    for index in range(3):
        tifffile.imwrite(tmp_path / f"z{index}.tif", LABELS)
    (tmp_path / "microscope.xml").write_text("<settings/>")
    (layer,) = open_roles(tmp_path).values()
    assert layer.data.shape == (3, 60, 90)


def test_results_open_without_their_photograph(tmp_path):
    write_class_names(tmp_path, ["background", "fig"])
    layers = open_roles(write_labels(tmp_path / "a_labels.png", LABELS == 15))
    assert layers["classes"].metadata[CLASS_NAMES] == ("background", "fig")
    np.save(tmp_path / "b_depth.npy", RANGE)
    assert np.isnan(open_roles(tmp_path / "b_depth.npy")["range"].data).mean() == 0.25


@pytest.mark.filterwarnings("ignore:.*19 listed ids")
@pytest.mark.parametrize(
    ("path", "roles"),
    [
        ("VOC2012", "image boxes instances classes"),
        ("rgbd/val", "image range"),
        ("range-formats/make3d", "image range"),
        ("range-formats/middlebury/Pipes/disp0GT.pfm", "image range"),
        ("voc-exports/cvat-mask", "image instances classes"),
        ("voc-exports/cvat-xml", "boxes"),
        ("voc-exports/greyscale-mask/2007_000129.png", "image classes"),
        ("voc-exports/labelimg", "image boxes"),
        ("voc-exports/labelme-bbox", "image boxes"),
        ("voc-exports/labelme-semantic/SegmentationClassNpy/2011_000006.npy", "image classes"),
        ("voc-exports/person-parts", "image boxes"),
        ("voc-exports/roboflow-layout", "image boxes"),
        ("voc-exports/sbd/inst/2008_000195.mat", "image instances classes"),
    ],
)
def test_examples(data_root, path, roles):
    assert list(open_roles(data_root / path)) == roles.split()
