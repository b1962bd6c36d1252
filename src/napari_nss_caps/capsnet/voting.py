"""One routing iteration in torch, forward and backward, without forming the votes.

With inputs u (D, I, P), matrices W (J, E, D, I) and the sum of earlier outputs V (J, E, P), the
logits are u . (W V) and the sum of the coupled votes is W (c u). Both are matrix products.
"""

import torch

_CHUNK_VALUES = {"cpu": 2**18, "cuda": 2**26, "mps": 2**24}
"""The size of a temporary: within the cache on a CPU, and enough to fill a GPU."""


def sum_votes(u: torch.Tensor, w: torch.Tensor, consensus: torch.Tensor) -> torch.Tensor:
    """Give s (J, E, P): each output's votes, weighted by the softmax of their agreement."""
    total = torch.empty_like(consensus)
    for part in _chunks(u, w):
        inputs = u[..., part].contiguous()
        scratch = _pull_back(w, consensus[..., part]).mul_(inputs)
        coupling = scratch.sum(1, keepdim=True).softmax(0)
        coupled = torch.mul(coupling, inputs, out=scratch)
        total[..., part] = w.flatten(2) @ coupled.flatten(1, 2)
    return total


def sum_votes_backward(
    u: torch.Tensor, w: torch.Tensor, consensus: torch.Tensor, d_total: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Give the gradients of `sum_votes` for its three arguments."""
    d_u, d_consensus = torch.empty_like(u), torch.empty_like(consensus)
    d_w = w.new_zeros(w.flatten(2).shape)
    for part in _chunks(u, w):
        inputs, agreed, d_sum = (x[..., part].contiguous() for x in (u, consensus, d_total))
        preferred, d_coupled = _pull_back(w, agreed), _pull_back(w, d_sum)
        scratch = preferred * inputs
        coupling = scratch.sum(1, keepdim=True).softmax(0)
        d_logits = torch.mul(d_coupled, inputs, out=scratch).sum(1, keepdim=True).mul_(coupling)
        d_logits.addcmul_(coupling, d_logits.sum(0), value=-1)
        d_u[..., part] = d_coupled.mul_(coupling).addcmul_(preferred, d_logits).sum(0)
        d_w.baddbmm_(d_sum, torch.mul(coupling, inputs, out=scratch).flatten(1, 2).mT)
        d_preferred = torch.mul(d_logits, inputs, out=scratch).flatten(1, 2)
        d_w.baddbmm_(agreed, d_preferred.mT)
        d_consensus[..., part] = w.flatten(2) @ d_preferred
    return d_u, d_w.view_as(w), d_consensus


def _pull_back(w: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    """Carry vectors (J, E, P) back to the inputs' space, as (J, D, I, P)."""
    return (w.flatten(2).mT @ outputs).unflatten(1, w.shape[2:])


def _chunks(u: torch.Tensor, w: torch.Tensor) -> list[slice]:
    per_position = w.numel() // w.shape[1]
    budget = _CHUNK_VALUES.get(u.device.type, 2**24)
    size = max(32, budget // per_position // 16 * 16)
    return [slice(start, start + size) for start in range(0, u.shape[2], size)]
