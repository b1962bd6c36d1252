"""`voting` as two fused Triton kernels. A program keeps one input capsule's votes in registers."""

import os
from typing import Any

import torch
import triton
import triton.language as tl

from napari_nss_caps.core.errors import InputError

_POSITIONS = 16


@triton.jit
def _tiles(
    n_in: tl.constexpr, n_out: tl.tensor, size_in: tl.tensor, size_out: tl.tensor,
    n_positions: tl.tensor, J: tl.constexpr, D: tl.constexpr, E: tl.constexpr, P: tl.constexpr,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Offsets and masks of this program's tiles of u (D, P), w (J E, D) and outputs (J E, P)."""
    p = tl.program_id(0).to(tl.int64) * P + tl.arange(0, P)
    d = tl.arange(0, D).to(tl.int64)
    j, e = tl.arange(0, J * E) // E, tl.arange(0, J * E) % E
    row = (j * size_out + e).to(tl.int64)
    real_row, real_d, real_p = (j < n_out) & (e < size_out), d < size_in, p < n_positions
    return (
        d[:, None] * n_in * n_positions + p[None, :],
        real_d[:, None] & real_p[None, :],
        (row[:, None] * size_in + d[None, :]) * n_in,
        real_row[:, None] & real_d[None, :],
        row[:, None] * n_positions + p[None, :],
        real_row[:, None] & real_p[None, :],
    )


@triton.jit
def _vote(
    u: tl.tensor,
    w: tl.tensor,
    consensus: tl.tensor,
    n_out: tl.tensor,
    J: tl.constexpr,
    E: tl.constexpr,
    P: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """One input capsule's votes (J, E, P) and their couplings (J, 1, P)."""
    votes = tl.reshape(tl.dot(w, u, input_precision="ieee"), (J, E, P))
    logits = tl.sum(votes * consensus, 1)
    logits = tl.where(tl.arange(0, J)[:, None] < n_out, logits, float("-inf"))
    odds = tl.exp(logits - tl.max(logits, 0)[None, :])
    return votes, (odds / tl.sum(odds, 0)[None, :])[:, None, :]


@triton.jit
def _forward(
    u_at: tl.tensor, w_at: tl.tensor, consensus_at: tl.tensor, total_at: tl.tensor,
    n_in: tl.constexpr, n_out: tl.tensor, size_in: tl.tensor, size_out: tl.tensor,
    n_positions: tl.tensor, J: tl.constexpr, D: tl.constexpr, E: tl.constexpr, P: tl.constexpr,
) -> None:  # fmt: skip
    u_tile, u_mask, w_tile, w_mask, out_tile, out_mask = _tiles(
        n_in, n_out, size_in, size_out, n_positions, J, D, E, P
    )
    consensus = tl.reshape(tl.load(consensus_at + out_tile, out_mask, 0.0), (J, E, P))
    total = tl.zeros((J, E, P), tl.float32)
    for i in range(n_in):
        u = tl.load(u_at + u_tile + i * n_positions, u_mask, 0.0)
        w = tl.load(w_at + w_tile + i, w_mask, 0.0)
        votes, coupling = _vote(u, w, consensus, n_out, J, E, P)
        total += coupling * votes
    tl.store(total_at + out_tile, tl.reshape(total, (J * E, P)), out_mask)


@triton.jit
def _backward(
    u_at: tl.tensor, w_at: tl.tensor, consensus_at: tl.tensor, d_total_at: tl.tensor,
    d_u_at: tl.tensor, d_w_at: tl.tensor, d_consensus_at: tl.tensor,
    n_in: tl.constexpr, n_out: tl.tensor, size_in: tl.tensor, size_out: tl.tensor,
    n_positions: tl.tensor, J: tl.constexpr, D: tl.constexpr, E: tl.constexpr, P: tl.constexpr,
) -> None:  # fmt: skip
    u_tile, u_mask, w_tile, w_mask, out_tile, out_mask = _tiles(
        n_in, n_out, size_in, size_out, n_positions, J, D, E, P
    )
    consensus = tl.reshape(tl.load(consensus_at + out_tile, out_mask, 0.0), (J, E, P))
    d_total = tl.reshape(tl.load(d_total_at + out_tile, out_mask, 0.0), (J, E, P))
    d_consensus = tl.zeros((J, E, P), tl.float32)
    for i in range(n_in):
        u = tl.load(u_at + u_tile + i * n_positions, u_mask, 0.0)
        w = tl.load(w_at + w_tile + i, w_mask, 0.0)
        votes, coupling = _vote(u, w, consensus, n_out, J, E, P)
        d_logits = coupling * tl.sum(votes * d_total, 1)[:, None, :]
        d_logits -= coupling * tl.sum(d_logits, 0)[None, :, :]
        d_consensus += d_logits * votes
        d_votes = tl.reshape(coupling * d_total + d_logits * consensus, (J * E, P))
        d_u = tl.dot(tl.trans(w), d_votes, input_precision="ieee")
        tl.store(d_u_at + u_tile + i * n_positions, d_u, u_mask)
        d_w = tl.dot(d_votes, tl.trans(u), input_precision="ieee")
        tl.atomic_add(d_w_at + w_tile + i, d_w, w_mask)
    tl.store(d_consensus_at + out_tile, tl.reshape(d_consensus, (J * E, P)), out_mask)


def sum_votes(u: torch.Tensor, w: torch.Tensor, consensus: torch.Tensor) -> torch.Tensor:
    """As `voting.sum_votes`."""
    total = u.new_empty(consensus.shape)
    _launch(_forward, u, w, consensus, total)
    return total


def sum_votes_backward(
    u: torch.Tensor, w: torch.Tensor, consensus: torch.Tensor, d_total: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """As `voting.sum_votes_backward`."""
    gradients = u.new_empty(u.shape), w.new_zeros(w.shape), u.new_empty(consensus.shape)
    _launch(_backward, u, w, consensus, d_total, *gradients)
    return gradients


def _launch(kernel: Any, u: torch.Tensor, w: torch.Tensor, *others: torch.Tensor) -> None:
    if u.dtype != torch.float32 or not (u.is_cuda or os.environ.get("TRITON_INTERPRET")):
        raise InputError(
            f"kernel: 'triton' takes float32 or half precision on CUDA, got {u.dtype} on "
            f"{u.device}. Use kernel='torch'."
        )
    n_out, size_out, size_in, n_in = w.shape
    # Tiles are powers of two, and a product needs at least 16 along each side.
    j, d, e = (triton.next_power_of_2(n) for n in (n_out, max(size_in, 16), size_out))
    kernel[(triton.cdiv(u.shape[2], _POSITIONS),)](
        *(tensor.contiguous() for tensor in (u, w, *others)),
        *(n_in, n_out, size_in, size_out, u.shape[2]),
        *(max(j, 16 // e), d, e, _POSITIONS),
        num_warps=8,
    )
