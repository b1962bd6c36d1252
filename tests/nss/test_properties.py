"""What must hold for any picture, on seeded random ones."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_nss_caps as nc

quick = settings(derandomize=True, max_examples=20, deadline=None, database=None)
boundaries = st.sampled_from(["reflect", "periodic"])
orientation_counts = st.integers(1, 8)


@st.composite
def pictures(draw, least=8, most=130, multiple=1):
    """Noise of any grain, on 0 to 1."""
    shape = [multiple * draw(st.integers(least // multiple, most // multiple)) for _ in range(2)]
    noise = np.random.default_rng(draw(st.integers(0, 99))).random(shape)
    return ndimage.gaussian_filter(noise, draw(st.floats(0, 0.8)))


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-9 * np.abs(expected).max())


def correlations(image, **options):
    """Shaped (scales, directions, orientations)."""
    rho = nc.scene_statistics(image, scales=2, **options).bands["rho"]
    return rho.to_numpy().reshape(2, 2, -1)


@quick
@given(pictures(), orientation_counts, boundaries)
def test_a_pyramid_reconstructs_its_picture(x, orientations, boundary):
    assert_close(nc.steerable_pyramid(x, None, orientations, boundary).reconstruct(), x)


@quick
@given(pictures(), boundaries, st.floats(1e-3, 1e3), st.floats(-100, 100))
def test_bands_follow_the_gain_and_ignore_the_level(x, boundary, gain, level):
    plain, changed = (
        nc.steerable_pyramid(each, boundary=boundary) for each in (x, gain * x + level)
    )
    for before, after in zip(plain.bands, changed.bands, strict=True):
        assert_close(after, gain * before)
        assert_close(
            nc.divisive_normalize(after, alpha=gain**2), nc.divisive_normalize(before, alpha=1)
        )


@quick
@given(pictures(multiple=8), orientation_counts, st.integers(-9, 9), st.integers(-9, 9))
def test_periodic_bands_shift_with_the_picture(x, orientations, down, across):
    shifted = np.roll(x, (8 * down, 8 * across), (0, 1))
    plain, moved = (
        nc.steerable_pyramid(each, None, orientations, "periodic") for each in (x, shifted)
    )
    for scale, (before, after) in enumerate(zip(plain.bands[:4], moved.bands, strict=False)):
        assert_close(after, np.roll(before, (8 * down >> scale, 8 * across >> scale), (1, 2)))


@quick
@given(pictures(), boundaries)
def test_a_quarter_turn_moves_the_finest_bands_by_90_degrees(x, boundary):
    plain, turned = (nc.steerable_pyramid(each, boundary=boundary) for each in (x, np.rot90(x)))
    expected = np.roll(np.rot90(plain.bands[0], axes=(1, 2)), 4, axis=0)
    assert_close(np.abs(turned.bands[0]), np.abs(expected))


@quick
@given(pictures(least=40))
def test_transposing_swaps_the_directions_and_mirrors_the_orientations(x):
    mirrored = (4 - np.arange(8)) % 8
    np.testing.assert_allclose(correlations(x.T), correlations(x)[:, ::-1, mirrored], atol=1e-4)


@quick
@given(pictures(least=40), st.floats(1e-6, 1e6))
def test_range_has_no_unit(x, unit):
    found, expected = (correlations(x, range_map=each, channels="range") for each in (x * unit, x))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@quick
@given(pictures(least=20), st.sampled_from([3, 9]), st.floats(0.2, 0.8))
def test_normalizing_tiles_with_a_margin_equals_normalizing_the_whole(x, size, where):
    cut, margin = round(where * len(x)), size // 2
    upper = nc.divisive_normalize(x[: cut + margin], size)[:cut]
    lower = nc.divisive_normalize(x[cut - margin :], size)[margin:]
    assert_close(np.vstack([upper, lower]), nc.divisive_normalize(x, size))


@quick
@given(pictures(least=48), st.integers(18, 40))
def test_tiles_measured_together_equal_each_measured_alone(x, side):
    rows, columns = np.indices(x.shape) // side
    tiles = rows * 100 + columns
    together = nc.label_statistics(x, tiles, scales=1, device="cpu").bands
    for tile in np.unique(tiles)[[0, 1, -1]]:
        alone = nc.scene_statistics(x, mask=tiles == tile, scales=1, device="cpu").bands
        for name in ("n", "rho", "beta"):
            np.testing.assert_array_equal(together[together["label"] == tile][name], alone[name])
