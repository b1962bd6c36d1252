"""Attention within each head, in a form that suits the device."""

import math

import torch
from torch.nn import functional as F

_CACHED_LOGITS = 2**20
_LARGEST_SUM = 2.0**100
"""Of a row of weights. Past it, their products with the values could overflow."""


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """`scaled_dot_product_attention` for (B, heads, tokens, channels)."""
    if not query.is_cpu or query.dtype != torch.bfloat16 or query.requires_grad:
        return F.scaled_dot_product_attention(query, key, value)
    return attend_in_base_two(query * base_two_scale(query.shape[3]), key, value)


def base_two_scale(channels: int) -> float:
    """The factor on the queries with which `attend_in_base_two` gives the usual attention."""
    return math.log2(math.e) / math.sqrt(channels)


def attend_in_base_two(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Attention with the weights `2 ** (query . key)`, on a CPU and without gradients.

    torch's fused form gains nothing from bfloat16 without AMX. These are plain products, a few
    heads at a time in one buffer that stays in the cache.
    """
    tokens = query.shape[2]
    # Centred keys give smaller logits, which lose less to rounding. Each row's largest is then at
    # least 0, so softmax's search for it is needed only where the weights would overflow.
    key = key - key[:, :, ::7].mean(2, keepdim=True)
    answer, sums = query.new_empty(query.shape), query.new_empty(*query.shape[:3], 1)
    heads = max(1, _CACHED_LOGITS // tokens**2)
    buffer = query.new_empty(heads, tokens, tokens)
    groups = (part.flatten(0, 1).split(heads) for part in (query, key.mT, value, answer, sums))
    for q, k, v, out, total in zip(*groups, strict=True):
        weights = torch.bmm(q, k, out=buffer[: len(q)]).exp2_()
        if torch.sum(weights, 2, True, out=total).max().item() > _LARGEST_SUM:
            logits = torch.bmm(q, k, out=weights)
            torch.sum(logits.sub_(logits.amax(2, True)).exp2_(), 2, True, out=total)
        torch.bmm(weights, v, out=out)
    return answer.div_(sums)
