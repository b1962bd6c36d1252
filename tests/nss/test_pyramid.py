import numpy as np
import pyrtools
import pytest
import torch

from napari_nss_caps import InputError, steerable_pyramid
from napari_nss_caps.nss import array_cache, filters


def noise(shape, dtype=np.float64):
    return (255 * np.random.default_rng(0).random(shape)).astype(dtype)


def parts(pyramid):
    return [*pyramid.bands, pyramid.lowpass, pyramid.highpass]


@pytest.mark.parametrize("shape", [(72, 100), (74, 106)])
@pytest.mark.parametrize("orientations", [1, 2, 3, 5, 8])
def test_periodic_equals_pyrtools(shape, orientations):
    x = noise(shape)
    ours = steerable_pyramid(x, 3, orientations, "periodic")
    peer = pyrtools.pyramids.SteerablePyramidFreq(x, 3, orientations - 1).pyr_coeffs
    pairs = [(ours.bands[s][k], peer[s, k]) for s in range(3) for k in range(orientations)]
    pairs += [(ours.highpass, peer["residual_highpass"]), (ours.lowpass, peer["residual_lowpass"])]
    for found, expected in pairs:
        # pyrtools interpolates its filters from a table.
        np.testing.assert_allclose(found, expected, atol=3e-5 * np.abs(expected).max())


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("shape", [(375, 499), (97, 1917), (8, 8), (45, 63), (9, 200)])
def test_reconstruction_is_exact_at_any_size(shape, boundary):
    x = noise(shape, np.uint8)
    pyramid = steerable_pyramid(x, boundary=boundary)
    for s, band in enumerate(pyramid.bands):
        assert band.shape == (8, -(-shape[0] // 2**s), -(-shape[1] // 2**s))
    np.testing.assert_allclose(pyramid.reconstruct(), x, atol=1e-3)


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("orientations", [2, 3, 4, 5, 24])
@pytest.mark.parametrize("shape", [(45, 63), (64, 90), (37, 214)])
def test_the_cpu_path_equals_the_torch_path(shape, orientations, boundary):
    x = noise(shape)
    packed = steerable_pyramid(x, None, orientations, boundary)
    plain = steerable_pyramid(torch.tensor(x, requires_grad=True), None, orientations, boundary)
    for found, expected in zip(parts(packed), parts(plain), strict=True):
        np.testing.assert_allclose(found, expected.detach(), atol=1e-9)
    np.testing.assert_allclose(packed.reconstruct(), x, atol=1e-9)
    np.testing.assert_allclose(plain.reconstruct().detach(), x, atol=1e-9)


def test_mirroring_is_nearer_to_the_uncropped_picture(photograph):
    whole = photograph[..., 1]
    truth = steerable_pyramid(whole, 3).bands[1][:, 32:96, 32:128]
    errors = {}
    for boundary in ("reflect", "periodic"):
        band = steerable_pyramid(whole[64:192, 64:256], 3, boundary=boundary).bands[1]
        errors[boundary] = np.linalg.norm(band - truth)
    assert errors["reflect"] < 0.6 * errors["periodic"]


def test_default_borders_are_close_to_an_exact_mirror(photograph):
    x = photograph[..., 1]
    mirror = np.pad(x, [(0, 256), (0, 320)], "symmetric")
    exact = steerable_pyramid(mirror, 2, boundary="periodic").bands[1][:, :128, :160]
    assert np.linalg.norm(steerable_pyramid(x).bands[1] - exact) < 0.02 * np.linalg.norm(exact)


@pytest.mark.parametrize("k", range(8))
def test_bands_are_tuned_with_y_pointing_down(grating, k):
    pyramid = steerable_pyramid(grating(22.5 * k))
    assert np.square(pyramid.bands[1]).sum(axis=(1, 2)).argmax() == k
    assert pyramid.degrees[k] == 22.5 * k


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"boundary": "periodic"},
        {"kind": "spatial"},
        {"kind": "laplacian"},
        {"kind": "gaussian"},
    ],
)
def test_the_grid_puts_every_band_over_the_image(options):
    y, x = np.indices((201, 235))
    pyramid = steerable_pyramid(np.exp(-((y - 90) ** 2 + (x - 141) ** 2) / 30), 3, **options)
    for scale, band in enumerate(pyramid.bands):
        energy, grid = np.square(band).sum(0), pyramid.grid(scale)
        centre = [(axis * energy).sum() / energy.sum() for axis in np.indices(energy.shape)]
        np.testing.assert_allclose(
            np.multiply(centre, grid.step) + grid.origin, (90, 141), atol=0.3
        )


def test_edits_reach_the_reconstruction_and_its_borders():
    x = noise((70, 90))
    pyramid = steerable_pyramid(x)
    gains = np.ones((4, 8))
    gains[1, 3] = 0
    muted = pyramid.reconstruct(gains)
    np.testing.assert_allclose(pyramid.reconstruct(), x, atol=1e-9)
    pyramid.bands[1][3] = 0
    np.testing.assert_allclose(pyramid.reconstruct(), muted, atol=1e-9)
    assert np.abs(muted - x).max() > 1
    for part in parts(pyramid):
        part[...] = 0
    np.testing.assert_allclose(pyramid.reconstruct(), 0, atol=1e-9)


def test_gradients_are_right_even_after_inference_mode():
    x = torch.tensor(noise((11, 13)), requires_grad=True)
    array_cache._CACHE.clear()
    with torch.inference_mode():
        steerable_pyramid(x.detach(), orientations=2)
    assert torch.autograd.gradcheck(
        lambda x: steerable_pyramid(x, orientations=2).bands[0], x, fast_mode=True
    )
    steerable_pyramid(x).reconstruct().sum().backward()
    np.testing.assert_allclose(x.grad, 1, atol=1e-9)


def test_the_mask_cache_is_bounded():
    for side in range(2900, 3700, 64):
        filters.filters_of((side, 4000), 0, 8, torch.float32, torch.device("cpu"))
    assert 0 < sum(mask.nbytes for mask in array_cache._CACHE.values()) <= array_cache.CACHE_BYTES
    array_cache._CACHE.clear()


def test_spatial_kinds_are_those_of_pyrtools(photograph):
    x = photograph[:99, :121, 1].astype(float)
    laplacian = steerable_pyramid(x, 3, kind="laplacian")
    peer = pyrtools.pyramids.LaplacianPyramid(x, 4).pyr_coeffs
    np.testing.assert_allclose(laplacian.bands[2][0], peer[2, 0])
    np.testing.assert_allclose(laplacian.reconstruct(), x, atol=1e-9)
    gaussian = steerable_pyramid(x, 3, kind="gaussian")
    np.testing.assert_allclose(
        gaussian.lowpass, pyrtools.pyramids.GaussianPyramid(x, 4).pyr_coeffs[3, 0]
    )
    np.testing.assert_allclose(gaussian.reconstruct(), x)
    spatial = steerable_pyramid(x, 2, 4, kind="spatial")
    peer = pyrtools.pyramids.SteerablePyramidSpace(x, 2, 3)
    np.testing.assert_allclose(spatial.bands[1][2], peer.pyr_coeffs[1, 2])
    spatial.bands[1][2] = peer.pyr_coeffs[1, 2][:] = 0
    np.testing.assert_allclose(spatial.reconstruct(), peer.recon_pyr())


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.zeros((7, 50)), {}, "too small"),
        (np.zeros((64, 64)), {"scales": 5}, "scales"),
        (np.zeros((64, 64, 3)), {}, "2-D"),
        (np.full((64, 64), np.nan), {}, "NaN"),
        (np.zeros((64, 64)), {"orientations": 0}, "orientations"),
        (np.zeros((64, 64)), {"boundary": "zero"}, "boundary"),
        (np.zeros((64, 64)), {"kind": "spatial", "orientations": 8}, "1, 2, 4, 6"),
        (np.zeros((12, 12)), {"kind": "spatial"}, "at least 17"),
        (torch.zeros(64, 64, requires_grad=True), {"kind": "gaussian"}, "gradients"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(InputError, match=message):
        steerable_pyramid(x, **options)
