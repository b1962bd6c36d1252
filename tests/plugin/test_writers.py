import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils.notifications import notification_manager
from npe2 import PluginManager
from PIL import Image
from qtpy.QtWidgets import QFileDialog
from skimage import data

from napari_nss_caps import InputError, Scene, VOCDataset, read_labels
from napari_nss_caps.datasets.boxes import Box
from napari_nss_caps.datasets.range_maps import read_depth
from napari_nss_caps.datasets.voc_writer import write_voc
from napari_nss_caps.layers.labels import labels_layer
from napari_nss_caps.layers.scenes import scene_layers
from napari_nss_caps.plugin.writers import save_depth_tiff

PLUGIN = "napari-nss-caps"
PHOTO = np.ascontiguousarray(data.chelsea()[::5, :450:5])
LABELS = np.zeros((60, 90), np.uint8)
LABELS[5:25, 10:40], LABELS[50:] = 1, 255
RANGE = np.linspace(2, 30, 5400, dtype=np.float32).reshape(60, 90)
RANGE[:30, :45] = np.nan
SCENE = Scene("a", PHOTO, RANGE, np.zeros((60, 90), bool), "m", 500.0)


def setup_module():
    PluginManager.instance().discover()


def model_of(layers):
    viewer = ViewerModel()
    for values, options, kind in layers:
        getattr(viewer, f"add_{kind}")(values, **options)
    return viewer


def save_in_dialog(viewer, monkeypatch, path, writer):
    """File > Save All Layers, where the user picks `writer` and agrees to replace `path`."""

    def choose(*args, filter, **options):
        return str(path), next(entry for entry in filter.split(";;") if writer in entry)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", choose)
    viewer.window._qt_viewer._save_layers_dialog()


def test_labels_keep_their_own_class_names(tmp_path):
    viewer = model_of([labels_layer(LABELS, ("background", "fig"), name="a")])
    viewer.layers[0].save(tmp_path / "a_labels.png", plugin=PLUGIN)
    (layer,) = viewer.open(tmp_path / "a_labels.png", plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data, LABELS)
    assert layer.features["class"][1] == "fig"


def test_only_the_dialog_replaces_a_file(make_napari_viewer, monkeypatch, tmp_path):
    viewer, path = make_napari_viewer(), tmp_path / "a.png"
    viewer.add_labels(LABELS)
    path.write_text("mine")
    with pytest.warns(UserWarning, match="already exists|No data written"):
        assert viewer.layers[0].save(path, plugin=PLUGIN) == []
    with pytest.raises(InputError, match="already exists"):  # The dialog asked about `a` alone.
        save_in_dialog(viewer, monkeypatch, tmp_path / "a", "palette PNG")
    assert path.read_text() == "mine"
    save_in_dialog(viewer, monkeypatch, path, "palette PNG")
    np.testing.assert_array_equal(read_labels(path), LABELS)


def test_an_edited_sample_saves_to_a_voc_folder(make_napari_viewer, monkeypatch, tmp_path):
    names, boxes = ("background", "fig"), (Box("fig", 11, 6, 40, 25, difficult=True),)
    write_voc(tmp_path / "old", "a", PHOTO, LABELS, names, instances=LABELS, boxes=boxes)
    viewer = make_napari_viewer()
    viewer.open(tmp_path / "old", plugin=PLUGIN)
    viewer.layers["a classes"].fill((10, 20), 0)
    save_in_dialog(viewer, monkeypatch, tmp_path / "new", "VOC folder")
    save_in_dialog(viewer, monkeypatch, tmp_path / "new" / "b", "VOC folder")
    dataset = VOCDataset(tmp_path / "new", "train")
    assert (dataset.ids, dataset.class_names, dataset[0].boxes) == (("a", "b"), names, boxes)
    np.testing.assert_array_equal(dataset[0].image, PHOTO)
    np.testing.assert_array_equal(dataset[0].labels, np.where(LABELS == 1, 0, LABELS))
    np.testing.assert_array_equal(dataset[0].instances, LABELS)


def test_layers_from_elsewhere_save_to_a_voc_folder(tmp_path):
    viewer = ViewerModel()
    viewer.add_image(PHOTO, name="a/b")
    viewer.add_labels(LABELS.astype(np.int64))
    viewer.layers.save(tmp_path / "set", plugin=PLUGIN)
    dataset = VOCDataset(tmp_path / "set")
    assert (dataset.ids, dataset.class_names) == (("a_b",), ("background", "class 1"))


@pytest.mark.parametrize(("name", "error"), [("a_depth.tif", 0), ("a_depth.png", 30 / 65535)])
def test_depth_keeps_its_holes_and_unit(tmp_path, name, error):
    model_of(scene_layers(SCENE)).layers["a range"].save(tmp_path / name, plugin=PLUGIN)
    depth = read_depth(tmp_path / name)
    np.testing.assert_allclose(depth.values, RANGE, rtol=0, atol=error)
    assert depth.unit == "m"


@pytest.mark.parametrize("first", [0, 1])
def test_point_cloud_takes_colour_and_focal_length_from_the_scene(tmp_path, first):
    model_of(scene_layers(SCENE)[first:]).layers.save(tmp_path / "a.ply", plugin=PLUGIN)
    content = (tmp_path / "a.ply").read_bytes()
    assert b"focal length 500 pixels\nelement vertex 4050\n" in content
    assert content.endswith(PHOTO[-1, -1].tobytes())


@pytest.mark.filterwarnings("ignore:layers")
def test_the_wrong_layers_are_refused(tmp_path):
    image, depth = scene_layers(SCENE)
    with pytest.raises(InputError, match="none of them is a depth or range layer"):
        save_depth_tiff(str(tmp_path / "a.tif"), [image])
    with pytest.raises(InputError, match="any of a range, a range"):
        save_depth_tiff(str(tmp_path / "a.tif"), [depth, depth])
    with pytest.warns(UserWarning, match="does not hold these layers: a"):
        save_depth_tiff(str(tmp_path / "a.tif"), [image, depth])


def test_naparis_own_writers_stay_the_default(tmp_path):
    viewer = ViewerModel()
    viewer.add_image(PHOTO[..., 0], name="grey").save(tmp_path / "a.png")
    viewer.add_labels(LABELS, name="mask")
    viewer.layers.save(tmp_path / "all")
    with Image.open(tmp_path / "a.png") as grey:
        assert grey.mode == "L"
    assert sorted(path.stem for path in (tmp_path / "all").iterdir()) == ["grey", "mask"]


def test_the_dialog_says_which_layers_a_file_does_not_hold(
    make_napari_viewer, monkeypatch, tmp_path
):
    viewer = make_napari_viewer()
    viewer.add_labels(LABELS)
    viewer.add_image(PHOTO, name="photo")
    save_in_dialog(viewer, monkeypatch, tmp_path / "a.png", "palette PNG")
    assert notification_manager.records.pop().message == "a.png does not hold these layers: photo."
