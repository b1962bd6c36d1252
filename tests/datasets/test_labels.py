import struct

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.io import savemat

from napari_nss_caps import InputError, read_labels
from napari_nss_caps.datasets.palette import VOC_PALETTE


def assert_reads(path, expected):
    np.testing.assert_array_equal(read_labels(path), expected.astype(np.uint8), strict=True)


def test_palette_is_the_published_one():
    expected = [[0, 0, 0], [128, 0, 0], [192, 128, 128], [0, 64, 128], [224, 224, 192]]
    assert VOC_PALETTE[[0, 1, 15, 20, 255]].tolist() == expected


@pytest.mark.parametrize("name", ["m.png", "m.tif", "m.bmp"])
@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
def test_a_mask_saved_again(put, labels, name, mode):
    assert_reads(put(name, labels, palette=VOC_PALETTE, mode=mode), labels)


def test_a_reordered_or_shortened_palette(put, labels):
    order = np.random.default_rng(0).permutation(256)
    shuffled = np.argsort(order).astype(np.uint8)[labels]
    assert_reads(put("a.png", shuffled, palette=VOC_PALETTE[order]), labels)
    used, indices = np.unique(255 - labels, return_inverse=True)
    assert_reads(put("b.png", indices.astype(np.uint8), palette=VOC_PALETTE[255 - used]), labels)


def test_grey_car_is_a_colour_and_not_a_number(put, labels):
    cars = (labels == 8).astype(np.uint8)
    assert_reads(put("a.png", cars, palette=VOC_PALETTE[[0, 7]]), cars * 7)
    assert_reads(put("b.png", VOC_PALETTE[cars * 7]), cars * 7)


def test_another_palette_maps_by_index_even_where_it_shares_a_colour(put, labels):
    palette = [(0, 0, 0), (0, 0, 128), (255, 0, 0), (255, 255, 255)]
    for label in (1, 2, 3):
        mask = (labels == 8).astype(np.uint8) * np.uint8(label)
        assert_reads(put("a.png", mask, palette=palette), mask)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_greys_are_class_numbers(put, labels, mode):
    assert_reads(put("a.png", labels, mode=mode), labels)


def test_greys_that_an_optimiser_put_in_a_palette(put, labels):
    used, indices = np.unique(labels, return_inverse=True)
    assert_reads(put("a.png", indices.astype(np.uint8), palette=used.repeat(3)), labels)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_black_and_white_keeps_its_foreground(put, labels, mode):
    assert_reads(put("a.png", (labels == 8) * np.uint8(255), mode=mode), labels == 8)


def test_other_forms_of_black_and_white(put, labels):
    figure = labels == 8
    white = figure * np.uint8(255)
    assert_reads(put("a.png", (~figure).astype(np.uint8), palette=[255] * 3 + [0] * 3), figure)
    assert_reads(put("b.png", figure * np.uint16(65535)), figure)
    assert_reads(put("c.png", np.dstack([white * 0] * 3 + [white])), figure)
    assert_reads(put("d.jpg", white, mode="RGB"), figure)


def test_soft_edges_are_no_classes(put):
    rows, columns = np.ogrid[:200, :200]
    disc = np.hypot(rows - 100, columns - 90) < 60
    soft = Image.fromarray(disc * np.uint8(255)).filter(ImageFilter.GaussianBlur(1))
    mask = read_labels(put("a.png", soft))
    assert mask.max() == 1
    assert (mask != disc).mean() < 0.002


def test_transparent_pixels_are_background(put, labels):
    rgba = np.dstack([VOC_PALETTE[labels], np.full_like(labels, 255)])
    rgba[labels == 0] = (255, 255, 255, 0)
    assert_reads(put("a.png", rgba), labels)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.jpg", "L"),
        ("a.jpg", "CMYK"),
        *[("a.png", m) for m in ("RGB", "L", "P")],
    ],
)
def test_a_photograph_is_refused(put, photo, name, mode):
    picture = Image.fromarray(photo)
    with pytest.raises(InputError, match=f"{name}.*photograph"):
        read_labels(put(name, picture.quantize(64) if mode == "P" else picture.convert(mode)))


@pytest.mark.parametrize("colours", [12, 16, 32])
def test_a_photograph_in_few_colours_is_refused(put, photo, colours):
    with pytest.raises(InputError, match="photograph"):
        read_labels(put("a.gif", Image.fromarray(photo).quantize(colours)))


def test_a_speckled_classification_is_no_photograph(put):
    generator = np.random.default_rng(0)
    mask, palette = generator.integers(0, 17, (40, 40)), generator.integers(0, 256, (17, 3))
    assert_reads(put("a.png", mask.astype(np.uint8), palette=palette), mask)


@pytest.mark.parametrize("count", [0, 767])
def test_tiff_with_a_broken_colour_table(put, labels, count):
    content = put("a.tif", labels, palette=VOC_PALETTE).read_bytes()
    whole, broken = (struct.pack("<HHI", 320, 3, entries) for entries in (768, count))
    with pytest.raises(InputError, match=r"a.tif.*damaged"):
        read_labels(put("a.tif", content.replace(whole, broken)))


def test_many_classes_are_no_photograph(put):
    mask = np.arange(200, dtype=np.uint8).reshape(10, 20).repeat(6, 0).repeat(6, 1)
    assert_reads(put("a.png", mask), mask)


def test_a_colour_of_no_class_is_located(put, labels):
    pixels = VOC_PALETTE[labels]
    pixels[40, 7] = (12, 34, 56)
    with pytest.raises(InputError, match=r"a.png.*\(12, 34, 56\) at row 40, column 7.*no class"):
        read_labels(put("a.png", pixels))


def test_labelmap_gives_the_colours(put, labels):
    put(
        "labelmap.txt",
        "\ufeff# label:color_rgb:parts:actions\r\nant:250,50,83::\r\n\r\n"
        "background:0,0,0:: \r\nbee: queen:128, 0, 0:head,wing:\r\nignored:224,224,192::\r\n",
    )
    expected = np.where(labels == 255, labels, labels // 7)
    colours = VOC_PALETTE.copy()
    colours[1:3] = (250, 50, 83), (128, 0, 0)
    assert_reads(put("SegmentationClass/a.png", colours[expected]), expected)
    assert_reads(put("SegmentationClass/b.png", 255 - expected, palette=colours[::-1]), expected)
    assert_reads(put("SegmentationClass/c.png", expected, palette=VOC_PALETTE), expected)
    assert_reads(put("SegmentationObject/a.png", VOC_PALETTE[labels]), labels)
    with pytest.raises(InputError, match=r"\(64, 0, 0\).*no class"):
        read_labels(put("SegmentationClass/d.png", VOC_PALETTE[labels]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("class_names.txt", "_background_\ncat\n", "label 8 belongs to no class"),
        ("class_names.txt", "\n", "lists 0 classes"),
        ("class_names.txt", "".join(f"c{n}\n" for n in range(256)), "lists 256 classes"),
        ("class_names.txt", "café".encode("utf-16"), "not UTF-8"),
        ("class_names.txt", "cat\n".encode("utf-16-le"), "label 0 is .*UTF-8"),
        ("labelmap.txt", "a:1,2,3::\n:4,5,6::\n", "name of label 2 is ''"),
        ("labelmap.txt", "a:1,2,3::\n :::\n", "name of label 2 is ''"),
        ("labelmap.txt", "".join(f"c{n}:1,1,{n}::\n" for n in range(255)), "for the background"),
        ("labelmap.txt", "a:1,2,3::\nb:1,2,3::\n", "'a' shares its colour"),
        ("labelmap.txt", "Classes\na:1;2;3\n", "'Classes' has no colour"),
        ("labelmap.txt", "a,1,2,3\n", "no colour in 'a,1,2,3'"),
        ("labelmap.txt", "a:#ff0000::\n", "no colour in 'a:#ff0000::'"),
        ("labelmap.txt", "a:1,2,300::\n", "no colour in 'a:1,2,300::'"),
    ],
)
def test_bad_class_lists(put, labels, name, content, cause):
    put(name, content)
    with pytest.raises(InputError, match=cause) as raised:
        read_labels(put("a.png", labels))
    assert name in str(raised.value)


def test_array_files(put, labels, tmp_path):
    assert_reads(put("a.npy", np.where(labels == 255, -1, labels.astype(np.int32))), labels)
    savemat(tmp_path / "a.mat", {"GTcls": {"Segmentation": labels, "Boundaries": np.zeros(3)}})
    assert_reads(tmp_path / "a.mat", labels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.full((3, 4), 300), "300 is not a label"),
        (np.full((3, 4), 0.5), "0.5 is not a label"),
        (np.zeros((3, 4, 5)), r"shape \(3, 4, 5\)"),
        (np.array([[{"code": 1}]]), "not an NPY file of numbers"),
    ],
)
def test_arrays_that_are_no_labels(put, content, cause):
    with pytest.raises(InputError, match=f"a.npy.*{cause}"):
        read_labels(put("a.npy", content))
