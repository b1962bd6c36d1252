import pickle

import numpy as np
import pytest

from napari_nss_caps import InputError
from napari_nss_caps.datasets.inputs import find_inputs


def names(*paths, **options):
    return [item.name for item in find_inputs(paths, **options)]


def test_a_voc_root_means_its_photographs(voc_root, put, photo):
    put(voc_root / "SegmentationClassVisualization/a.jpg", photo)
    assert names(voc_root.parent) == ["a", "b", "c"]


def test_maps_masks_results_and_litter_are_not_photographs(put, photo, labels, ranges, tmp_path):
    for name in ("a.jpg", "b.JPEG", "mountain_range.png", "face_mask.jpg", "im0.png", "out/c.png"):
        put(name, photo)
    for name in ("b.png", "a_labels.png", "a_depth.png", "._a.png", ".cache/d.png"):
        put(name, labels)
    put("a_depth.npy", ranges)
    put("workspace.mat", "unread")
    items = find_inputs([tmp_path], exclude=tmp_path / "out")
    assert sorted(item.name for item in items) == ["a", "b", "face_mask", "im0", "mountain_range"]
    first, second = pickle.loads(pickle.dumps(items[:2]))
    np.testing.assert_array_equal(first.read().range, ranges)
    assert [path.name for path in first.files] == ["a.jpg", "a_depth.npy"]
    assert (second.read().range, second.read().image.shape) == (None, photo.shape)


def test_results_of_an_earlier_run_are_not_input(put, photo, labels, ranges, tmp_path):
    for name in ("a.jpg", "bottle_labels.png", "old/a_preview.jpg"):
        put(name, photo)
    put("old/a_relative_depth.tif", ranges)
    put("old/a_filled_depth.tif", ranges)
    put("older/a_labels.png", labels)
    assert names(tmp_path) == ["a", "bottle_labels"]


def test_both_files_of_a_pair_are_one_input(put, photo, ranges, tmp_path):
    assert names(put("a.jpg", photo), put("a_depth.npy", ranges), tmp_path) == ["a"]


def test_namesakes_do_not_collide(put, photo, tmp_path):
    for name in ("x/a.jpg", "y/A.jpg", "y/b.jpg", "y/b.png", "1/z/c.png", "2/z/c.png", "c-2.png"):
        put(name, photo)
    assert names(tmp_path) == ["c-2", "c", "c-3", "x-a", "y-A", "b-jpg", "b-png"]


def test_common_words_and_grey_twins_hide_no_photograph(put, photo, tmp_path):
    for name in (
        "masks/venice.jpg",
        "a.jpg",
        "set/images/b.jpg",
        "set/masks/b.png",
        "set/depth/b.png",
    ):
        put(name, photo)
    put("a.png", photo, mode="L")
    assert names(tmp_path) == ["a-jpg", "a-png", "venice", "b"]


def test_a_link_to_a_parent_is_followed_once(put, photo, tmp_path):
    (put("x/a.jpg", photo).parent / "loop").symlink_to(tmp_path)
    assert names(tmp_path) == ["a"]


def test_bad_inputs_fail_when_they_are_read(put, photo, ranges, tmp_path):
    put("in/lone_depth.npy", ranges)
    absent, lone = find_inputs([tmp_path / "absent.jpg", tmp_path / "in"])
    with pytest.raises(InputError, match=r"absent.jpg: No such file"):
        absent.read()
    with pytest.raises(InputError, match=r"lone_depth.npy: its photograph is missing"):
        lone.read_image()
    with pytest.raises(InputError, match="no photographs"):
        find_inputs([put("empty/notes.txt", "").parent])
