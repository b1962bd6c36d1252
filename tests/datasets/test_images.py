import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from skimage.color import rgb2lab

from napari_nss_caps import InputError, read_image

# Linear Display P3 to XYZ, and XYZ to linear sRGB, both under D65 (CSS Color 4).
P3_TO_XYZ = [[0.48657, 0.26567, 0.19822], [0.22897, 0.69174, 0.07929], [0, 0.04511, 1.04394]]
XYZ_TO_SRGB = [
    [3.24097, -1.53738, -0.49861],
    [-0.96924, 1.87597, 0.04156],
    [0.05563, -0.20398, 1.05697],
]


def decode_srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def p3_profile():
    primaries = [0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1]
    return imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329, 1], primaries=primaries, gamma=2.2
    )


def as_p3(photo, white):
    linear = decode_srgb(photo / 255) @ np.linalg.inv(np.array(XYZ_TO_SRGB) @ P3_TO_XYZ).T
    return (linear.clip(0, 1) ** (1 / 2.2) * white).round().astype(np.min_scalar_type(white))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_matches_pillow(put, photo, suffix, orientation):
    path = put(f"a.{suffix}", photo, orientation=orientation)
    with path.open("rb") as file:
        expected = np.array(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_array_equal(read_image(path), expected)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp"])
def test_display_p3_does_not_shift_chroma(put, photo, suffix):
    stored = as_p3(photo, 255)
    options = {"quality": 100, "subsampling": 0} if suffix == "jpg" else {"lossless": True}
    image = read_image(put(f"a.{suffix}", stored, icc_profile=p3_profile(), **options))
    assert np.abs(rgb2lab(stored) - rgb2lab(photo))[..., 1:].mean() > 2
    assert np.abs(rgb2lab(image) - rgb2lab(photo))[..., 1:].mean() < 0.6


def test_profile_keeps_sixteen_bits(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a.tif", as_p3(photo, 65535), iccprofile=p3_profile())
    image = read_image(tmp_path / "a.tif")
    assert image.dtype == np.uint16
    assert np.abs(image / 257 - photo).mean() < 0.1


def test_srgb_profile_changes_no_pixel(put, photo):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    np.testing.assert_array_equal(read_image(put("a.png", photo, icc_profile=profile)), photo)


def test_grey_profile_is_converted(put):
    ramp = np.arange(256, dtype=np.uint8)[None].repeat(2, axis=0)
    profile = imagecodecs.cms_profile("gray", whitepoint=[0.3127, 0.329, 1], gamma=1.0)
    image = read_image(put("a.png", ramp, icc_profile=profile))
    np.testing.assert_allclose(decode_srgb(image / 255), ramp / 255, atol=0.01)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_are_kept_and_alpha_is_dropped(put, channels, suffix):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 11, channels), np.uint16)
    path = put(f"a.{suffix}", imagecodecs.png_encode(pixels))
    if suffix == "tif":
        photometric = "rgb" if channels > 2 else "minisblack"
        extra = {"extrasamples": [2]} if channels % 2 == 0 else {}
        tifffile.imwrite(path, pixels.squeeze(), photometric=photometric, **extra)
    expected = pixels[..., :3] if channels > 2 else pixels[..., 0]
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.png", mode) for mode in ("1", "L", "LA", "P", "RGBA")],
        *[("a.tif", mode) for mode in ("1", "L", "LA", "P", "RGBA", "CMYK")],
        *[("a.jpg", mode) for mode in ("L", "CMYK")],
        *[("a.bmp", "RGB"), ("a.gif", "P"), ("a.ppm", "RGB"), ("a.pgm", "L"), ("a.jp2", "RGB")],
        ("a.avif", "RGB"),
    ],
)
def test_colour_modes_match_pillow(put, photo, name, mode):
    path = put(name, photo, mode=mode)
    with Image.open(path) as picture:
        expected = np.array(picture.convert("L" if mode in ("1", "L", "LA") else "RGB"))
    image = read_image(path)
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    np.testing.assert_allclose(image, expected, atol=1 if mode == "CMYK" else 0)


def test_tiff_layouts(tmp_path, photo):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(photo, 2, 0), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_image(path), photo)
    tifffile.imwrite(path, (photo / 255).astype(">f4"), photometric="rgb", byteorder=">")
    np.testing.assert_array_equal(read_image(path), (photo / 255).astype("f4"), strict=True)
    tifffile.imwrite(path, 255 - photo[..., 0], photometric="miniswhite")
    np.testing.assert_array_equal(read_image(path), photo[..., 0])
    tifffile.imwrite(path, np.zeros((7, 8, 9), np.uint8))
    with pytest.raises(InputError, match=r"a.tif.*stack"):
        read_image(path)
    tifffile.imwrite(path, np.zeros((7, 8, 9), np.uint8), imagej=True, truncate=True)
    with pytest.raises(InputError, match=r"a.tif.*stack"):
        read_image(path)


def test_tiff_whose_pages_run_in_a_circle(put, photo):
    content = bytearray(put("a.tif", photo).read_bytes())
    link = 8 + 2 + 12 * content[8]  # Behind the first page's tags.
    content[link : link + 4] = (8).to_bytes(4, "little")
    np.testing.assert_array_equal(read_image(put("a.tif", bytes(content))), photo)


def test_any_name_and_a_wrong_extension(put, photo):
    path = put("фото [1]/猫 (copy).JPG", photo, format="PNG")
    np.testing.assert_array_equal(read_image(str(path)), photo)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp", "gif", "ppm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_a_file_cut_short_is_refused(put, photo, suffix, share, capfd):
    content = put(f"whole.{suffix}", photo).read_bytes()
    path = put(f"cut.{suffix}", content[: int(len(content) * share)])
    with pytest.raises(InputError, match=f"cut.{suffix}.*{'cut short' if share else 'empty'}"):
        read_image(path)


def test_what_is_no_image_is_named(put, tmp_path):
    for path, cause in [
        (tmp_path / "absent.jpg", "No such file"),
        (tmp_path, "not a file"),
        (put("page.jpg", "<html>Not found</html>"), "no known format"),
        (put("phone.heic", b"\0\0\0\x18ftypheic" + bytes(40)), "HEIC.*Export it as JPEG"),
        (put("android.jpg", b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic" + bytes(40)), "HEIC"),
    ]:
        with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
            read_image(path)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("filters", ["NONE", "SUB", "UP", "AVG", "PAETH"])
def test_png_of_many_bands(put, dtype, channels, filters):
    shape = (300, 700 // channels, channels)
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    content = imagecodecs.png_encode(pixels, 1, filter=imagecodecs.PNG.FILTER[filters])
    expected = pixels[..., :3] if channels > 2 else pixels[..., 0]
    np.testing.assert_array_equal(read_image(put("a.png", bytes(content))), expected, strict=True)


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_png_with_a_small_palette(put, photo, bits):
    picture = Image.fromarray(photo).quantize(2**bits)
    path = put("a.png", picture, bits=bits, transparency=0)
    np.testing.assert_array_equal(read_image(path), picture.convert("RGB"))


def test_interlaced_png(put, png_file):
    rows = b"\0\x01" + b"\0\x02" + b"\0\x03\x04"  # Passes 1, 6 and 7 of a 2 x 2 picture.
    path = put("a.png", png_file(2, 2, rows, interlaced=1))
    assert read_image(path).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("place", [20, 500, -30])
def test_png_with_a_flipped_bit_is_refused(put, photo, place):
    content = bytearray(put("a.png", photo).read_bytes())
    content[place] ^= 1
    with pytest.raises(InputError, match=r"a.png.*checksum"):
        read_image(put("a.png", bytes(content)))


def test_png_with_too_few_rows_is_refused(put, png_file):
    with pytest.raises(InputError, match=r"a.png.*cut short"):
        read_image(put("a.png", png_file(3, 2, bytes(8))))


def test_png_with_long_metadata_and_a_trailer(put, photo):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("XMP", "history " * 300_000, zip=True)
    content = put("a.png", photo, pnginfo=notes).read_bytes() + b"trailer"
    np.testing.assert_array_equal(read_image(put("a.png", content)), photo)


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"save_all": True}])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_webp_matches_pillow(put, photo, mode, options):
    picture = Image.fromarray(np.dstack([photo, photo[..., 0]])).convert(mode)
    path = put("a.webp", picture, append_images=[picture.rotate(180)], **options)
    with Image.open(path) as expected:
        np.testing.assert_array_equal(read_image(path), expected.convert("RGB"))


@pytest.mark.parametrize(("mark", "shape"), [("P5", (2, 3)), ("P6", (2, 3, 3))])
@pytest.mark.parametrize(("highest", "dtype"), [(20, "u1"), (4095, "u2"), (65535, "u2")])
def test_netpbm_keeps_its_counts(put, mark, shape, highest, dtype):
    counts = np.random.default_rng(0).integers(0, highest, shape, dtype)
    content = f"{mark} 3 2 {highest}\n".encode() + counts.astype(f">{dtype}").tobytes()
    np.testing.assert_array_equal(read_image(put("a.pnm", content)), counts, strict=True)


@pytest.mark.parametrize("bits", [10, 12])
def test_deep_avif_fills_sixteen_bits(put, photo, bits):
    counts = (photo / 255 * (2**bits - 1)).round().astype(np.uint16)
    content = imagecodecs.avif_encode(counts, 100, speed=10, bitspersample=bits)
    assert np.abs(read_image(put("a.avif", bytes(content))) / 257 - photo).max() < 1


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_first_frame_of_an_avif(put, photo, mode):
    first = Image.fromarray(photo).convert(mode)
    path = put("a.avif", first, save_all=True, append_images=[first.rotate(180)], speed=10)
    with Image.open(path) as expected:
        difference = np.atleast_3d(read_image(path)) - np.array(expected.convert("RGB"), int)
    assert np.abs(difference).max() <= 1


def test_tiff_pages_written_one_by_one_are_a_stack_but_a_thumbnail_is_not(tmp_path, photo):
    for name, second in {"stack.tif": photo, "thumbnail.tif": photo[::4, ::4]}.items():
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(photo)
            tiff.write(second)
    np.testing.assert_array_equal(read_image(tmp_path / "thumbnail.tif"), photo)
    with pytest.raises(InputError, match="stack of images"):
        read_image(tmp_path / "stack.tif")


def test_large_images_are_shared_among_threads_without_seams(tmp_path, photo):
    stored, options = as_p3(photo, 255), {"iccprofile": p3_profile(), "compression": "lzw"}
    tifffile.imwrite(tmp_path / "small.tif", stored, **options)
    tifffile.imwrite(tmp_path / "large.tif", np.tile(stored, (9, 9, 1)), **options)
    expected = np.tile(read_image(tmp_path / "small.tif"), (9, 9, 1))
    np.testing.assert_array_equal(read_image(tmp_path / "large.tif"), expected)


def test_jpeg_with_broken_exif_padding_and_a_long_profile(put, photo):
    profile = p3_profile()
    options = {"progressive": True, "icc_profile": profile}
    expected = read_image(put("a.jpg", photo, **options))
    options |= {"icc_profile": profile + bytes(70_000), "exif": b"Exif\0\0broken"}
    content = put("b.jpg", photo, **options).read_bytes()
    padded = content.replace(b"\xff\xdb", b"\xff\xff\xff\xdb", 1) + b"a phone's trailer"
    np.testing.assert_array_equal(read_image(put("b.jpg", padded)), expected)


def test_readers_and_writers_import_no_torch():
    code = (
        "import sys, napari_nss_caps.plugin.readers, napari_nss_caps.plugin.writers;"
        "sys.exit(any(name in sys.modules for name in ('torch', 'timm')))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
