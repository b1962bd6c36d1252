import torch
from torch.nn import functional as F

from napari_nss_caps.depth.edges import enlarge_along_edges


def test_a_step_lands_on_the_edge_of_the_guide():
    y, x = torch.meshgrid(torch.arange(64), torch.arange(64), indexing="ij")
    disc = ((y - 30) ** 2 + (x - 33) ** 2 < 400).float()[None]
    coarse = F.avg_pool2d(disc, 4)
    guided = enlarge_along_edges(coarse[None], disc.expand(1, 3, -1, -1), 4)[0]
    bilinear = F.interpolate(coarse[None], scale_factor=4, mode="bilinear")[0]
    assert (guided - disc).abs().mean() < 0.2 * (bilinear - disc).abs().mean()


def test_texture_leaves_no_trace_on_a_flat_map():
    texture = torch.rand(2, 3, 32, 48, generator=torch.Generator().manual_seed(0))
    flat = enlarge_along_edges(torch.full((2, 1, 8, 12), 2.0), texture, 4)
    torch.testing.assert_close(flat, torch.full((2, 1, 32, 48), 2.0))
