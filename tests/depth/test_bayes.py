import numpy as np
import torch
from scipy import special, stats

from napari_nss_caps.depth.bayes import blend
from napari_nss_caps.depth.models import load_depth_model


def test_posterior_is_bayes_rule():
    model = load_depth_model("nss", "cpu")
    x = np.random.default_rng(0).normal(size=model.means.shape[2])
    density = stats.norm.logpdf(x, model.means, model.variances.sqrt()).sum(2)
    joint = special.logsumexp(density + model.log_weights.numpy(), axis=1)
    posterior = model.posterior(torch.tensor(x).float())
    np.testing.assert_allclose(posterior, special.softmax(joint), atol=1e-4)
    np.testing.assert_allclose(model.log_weights.exp().sum(), 1, rtol=1e-5)


def test_blending_the_patches_of_a_map_gives_the_map():
    whole = torch.rand(1, 20, 28, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(blend(whole.unfold(1, 8, 4).unfold(2, 8, 4).flatten(3)), whole)


def test_flat_patches_blend_into_a_slope_without_steps():
    patches = torch.arange(6.0).view(1, 1, 6, 1).expand(1, 3, 6, 64)
    steps = blend(patches)[0, :, 4:-4].diff()
    torch.testing.assert_close(steps, torch.full_like(steps, 0.25))
