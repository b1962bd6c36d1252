import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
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


def chunk(kind, content):
    body = kind + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_matches_pillow(put, photo, suffix, orientation):
    path = put(f"a.{suffix}", photo, orientation=orientation)
    with path.open("rb") as file:
        expected = np.array(ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_array_equal(read_image(path), expected)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_display_p3_does_not_shift_chroma(put, photo, suffix):
    stored = as_p3(photo, 255)
    options = {"quality": 100, "subsampling": 0} if suffix == "jpg" else {}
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
    with pytest.raises(InputError, match=r"a.tif.*stack of shape \(7, 8, 9\)"):
        read_image(path)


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
        (put("phone.heic", b"\0\0\0\x18ftypheic" + bytes(40)), "HEIC"),
    ]:
        with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
            read_image(path)


def blank_png(height, width, rows):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", imagecodecs.deflate_encode(bytes((width + 1) * rows), level=1))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def test_pixel_limit_is_checked_from_the_header(put):
    with pytest.raises(InputError, match=r"huge.png.*400 megapixels"):
        read_image(put("huge.png", blank_png(100_000, 100_000, rows=1)))
    frame = struct.pack(">HBHHB", 11, 8, 60_000, 60_000, 1) + b"\x01\x11\0"
    with pytest.raises(InputError, match=r"huge.jpg.*400 megapixels"):
        read_image(put("huge.jpg", b"\xff\xd8\xff\xc0" + frame + b"\xff\xda"))


def test_file_size_limit(put):
    path = put("sparse.png", b"")
    with path.open("wb") as file:
        file.truncate(9 * 2**30)
    with pytest.raises(InputError, match="past the limit of 8192 MiB"):
        read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_panorama_past_pillows_limit_opens_without_changing_it(put, suffix):
    limit, pixels = Image.MAX_IMAGE_PIXELS, np.zeros((5000, 40_000), np.uint8)
    encode = {
        "png": lambda: blank_png(*pixels.shape, rows=5000),
        "jpg": lambda: imagecodecs.jpeg8_encode(pixels),
        "tif": lambda: imagecodecs.tiff_encode(pixels, compression="zstd"),
    }
    assert read_image(put(f"a.{suffix}", bytes(encode[suffix]()))).shape == pixels.shape
    assert limit == Image.MAX_IMAGE_PIXELS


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
