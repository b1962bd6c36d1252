import numpy as np
import pandas as pd
import pyrtools
import pytest
import torch
from scipy import ndimage
from skimage.color import rgb2lab

from napari_nss_caps import (
    InputError,
    divisive_normalize,
    fit_mggd,
    scene_statistics,
    steerable_pyramid,
)
from napari_nss_caps.nss.channels import channel_plane
from napari_nss_caps.nss.mggd import MGGD

NUMBERS = ["n", "rho", "alpha", "beta"]


def row(table, **keys):
    (index,) = table.index[(table[list(keys)] == pd.Series(keys)).all(axis=1)]
    return table.loc[index]


def normalized(plane, scale, k):
    return divisive_normalize(steerable_pyramid(plane).bands[scale - 1][k])


def assert_same(first, second, tolerance=2e-3):
    pd.testing.assert_frame_equal(first.bands[NUMBERS], second.bands[NUMBERS], atol=tolerance)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_channels_are_scikit_images_lab(dtype):
    levels = np.random.default_rng(0).integers(0, 256, (200, 300, 3))
    for index, name in enumerate("Lab"):
        expected = rgb2lab(levels / 255)[..., index]
        np.testing.assert_allclose(channel_plane(levels.astype(dtype), name), expected, atol=2e-4)


def test_correlations_equal_a_pyrtools_script(photograph, scipy_normalize):
    bands = scene_statistics(photograph, scales=2).bands
    for index, name in enumerate("Lab"):
        mirror = np.pad(rgb2lab(photograph)[..., index], [(0, 256), (0, 320)], "symmetric")
        peer = pyrtools.pyramids.SteerablePyramidFreq(mirror, 2, 7).pyr_coeffs
        for k in (0, 3, 4):
            band = scipy_normalize(peer[1, k][:128, :160])
            found = row(bands, channel=name, scale=2, orientation=22.5 * k, direction="vertical")
            rho = np.corrcoef(band[:-1].ravel(), band[1:].ravel())[0, 1]
            assert found["rho"] == pytest.approx(rho, abs=3e-3)


def test_fits_equal_the_exact_fit_on_all_pairs_away_from_holes(motorcycle):
    image, distance = motorcycle
    bands = scene_statistics(image, distance).bands
    assert len(bands) == 320
    for channel, scale, k in [("L", 1, 4), ("b", 5, 1), ("range", 1, 0), ("range", 3, 4)]:
        band = normalized(channel_plane(image, channel, distance), scale, k)
        near = np.zeros(band.shape, bool)
        if channel == "range":
            near[tuple(np.argwhere(np.isnan(distance)).T >> (scale - 1))] = True
        clear = ~ndimage.binary_dilation(near, np.ones((9, 9)))
        both = clear[:, :-1] & clear[:, 1:]
        pairs = np.column_stack([band[:, :-1][both], band[:, 1:][both]])
        found = row(bands, channel=channel, scale=scale, orientation=22.5 * k, dx=1)
        exact = fit_mggd(pairs)
        scatter = found[["scatter_xx", "scatter_xy", "scatter_xy", "scatter_yy"]].to_numpy(float)
        ours = MGGD(scatter.reshape(2, 2), found["alpha"], found["beta"])
        assert found["n"] == len(pairs)
        assert found["rho"] == pytest.approx(np.corrcoef(pairs.T)[0, 1], abs=1e-6)
        assert found["beta"] == pytest.approx(exact.beta, rel=0.005)
        assert ours.logpdf(pairs).mean() > exact.logpdf(pairs).mean() - 1e-4


def test_findings_ignore_dtype_and_alpha(photograph):
    expected = scene_statistics(photograph)
    alpha = np.random.default_rng(0).integers(0, 256, (256, 320, 1), np.uint8)
    for image in (
        photograph / 255,
        photograph.astype(np.float32),
        photograph.astype(np.uint16) * 257,
        np.dstack([photograph, alpha]),
        torch.tensor(photograph / 255, requires_grad=True),
        np.asfortranarray(photograph),
    ):
        assert_same(scene_statistics(image), expected)


def test_findings_ignore_the_range_unit_and_how_holes_are_marked(motorcycle):
    image, metres = motorcycle
    expected = scene_statistics(image, metres, channels=["range"])
    holes = np.isnan(metres)
    for distance in (
        (metres * 1000).astype(np.float32),
        *(np.where(holes, mark, metres) for mark in (0, -1, np.inf, 3e38)),
        np.ma.masked_array(np.where(holes, 80, metres), holes),
    ):
        assert_same(scene_statistics(image, distance, channels=["range"]), expected)


def test_holes_do_not_leak():
    random = np.random.default_rng(0)
    distance = 10 + ndimage.gaussian_filter(random.normal(size=(256, 256)), 1)
    holes = np.zeros((256, 256), bool)
    holes[60:120, 80:160] = True
    image = random.random((256, 256))
    whole = scene_statistics(image, distance, scales=2).bands
    holed = scene_statistics(image, np.where(holes, np.nan, distance), scales=2).bands
    is_range = whole["channel"] == "range"
    pd.testing.assert_frame_equal(holed[~is_range], whole[~is_range])
    assert (holed["n"] < whole["n"])[is_range].all()
    np.testing.assert_allclose(holed["rho"], whole["rho"], atol=0.015)
    np.testing.assert_allclose(holed["beta"], whole["beta"], rtol=0.05)


def test_nothing_to_fit_gives_nan_and_a_reason(photograph, grating):
    flat = scene_statistics(np.full((128, 128, 3), (200, 30, 90), np.uint8), scales=3)
    sparse = np.where(np.random.default_rng(0).random((256, 320)) < 0.05, 7.0, np.nan)
    grey = np.dstack([photograph[..., 1]] * 3)
    for found, reason in (
        (flat, "flat band"),
        (scene_statistics(photograph, sparse, channels=["range"]), "too few pairs"),
        (scene_statistics(photograph, sparse * np.nan, channels=["range"]), "too few pairs"),
        (scene_statistics(photograph, mask=np.zeros((256, 320))), "too few pairs"),
        (scene_statistics(grey, channels=["a", "b"], baselines=True), "grey image"),
    ):
        assert set(found.bands["status"]) == set(found.curves["status"]) == {reason}
        assert found.bands[NUMBERS[1:]].isna().all().all()
        assert found.curves["amplitude"].isna().all()
    assert set(scene_statistics(grey).bands["channel"]) == {"L"}
    assert_same(scene_statistics(grey), scene_statistics(grey[..., 0]), 0)
    stripes = scene_statistics(grating(0)).bands
    along = row(stripes, scale=2, orientation=0, direction="vertical")
    assert (along["status"], along["rho"]) == ("perfectly correlated", pytest.approx(1))
    assert row(stripes, scale=2, orientation=90, direction="vertical")["status"] == "flat band"


@pytest.mark.parametrize("offset", [(3, 0), (-1, 2), (2, -1), (-2, -2)])
def test_a_mask_selects_pairs_at_any_offset(photograph, offset):
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 320)), 8) > 0
    bands = scene_statistics(photograph, mask=mask, channels="L", offsets=[offset]).bands
    band = np.pad(
        np.where(mask[::2, ::2], normalized(channel_plane(photograph), 2, 3), np.nan),
        3,
        constant_values=np.nan,
    )
    pairs = pd.DataFrame(
        {0: band.ravel(), 1: np.roll(band, (-offset[1], -offset[0]), (0, 1)).ravel()}
    )
    found = row(bands, scale=2, orientation=67.5)
    assert found["n"] == len(pairs.dropna())
    assert found["rho"] == pytest.approx(pairs.corr().iloc[0, 1], abs=1e-6)
    assert found["distance"] == np.hypot(*offset)


def test_an_offset_beyond_the_band_has_no_pairs(photograph):
    bands = scene_statistics(photograph, offsets=[(500, 0), (0, -500)]).bands
    assert set(bands["n"]) == {0}


def test_colour_against_range(photograph):
    distance = 200 - channel_plane(photograph) + np.random.default_rng(0).normal(0, 9, (256, 320))
    table = scene_statistics(photograph, distance).colour_range
    assert set(table["channel"]) == {"L", "a", "b"}
    bands = [normalized(channel_plane(photograph, name, distance), 2, 2) for name in ("L", "range")]
    expected = np.corrcoef(bands[0].ravel(), bands[1].ravel())[0, 1]
    assert row(table, channel="L", scale=2, orientation=45)["rho"] == pytest.approx(expected)
    assert expected < -0.3
    assert scene_statistics(photograph).colour_range.empty


def test_baselines(photograph):
    noise = np.random.default_rng(1).random((384, 384))
    found = scene_statistics(noise, scales=2, baselines=True)
    for name in ("rho_white_noise", "rho_scrambled"):
        np.testing.assert_allclose(found.bands[name], found.bands["rho"], atol=0.03)
    fit = found.curve("L", 1).fit
    assert (fit.amplitude, fit.exponent, fit.offset) == pytest.approx((1.05, 1.22, -0.17), abs=0.05)
    # A photograph's falling spectrum, which scrambling keeps, raises the lowest correlation.
    curve = scene_statistics(photograph, baselines=True).curve("L", 2)
    assert curve.scrambled[0] > curve.white_noise[0] + 0.08


def test_inputs_are_not_modified_and_progress_can_cancel(motorcycle):
    image, distance = (array[:128, :128].copy() for array in motorcycle)
    calls = []
    scene_statistics(image, distance, progress=lambda *call: calls.append(call))
    np.testing.assert_array_equal(distance, motorcycle[1][:128, :128])
    assert calls[-1][:2] == (40, 40)

    def cancel(done, total, stage):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scene_statistics(image, progress=cancel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range_map": np.ones((5, 5))}, "range_map"),
        ({"mask": np.ones((5, 5))}, "mask"),
        ({"mask": np.full((256, 320), 0.5)}, "Threshold"),
        ({"channels": ["range"]}, "range_map"),
        ({"channels": ["Y"]}, "channel"),
        ({"offsets": [(0, 0)]}, "offsets"),
        ({"offsets": (1, 0)}, "offsets"),
        ({"scales": 9}, "scales"),
    ],
)
def test_bad_input_is_named(photograph, options, message):
    with pytest.raises(InputError, match=message):
        scene_statistics(photograph, **options)
