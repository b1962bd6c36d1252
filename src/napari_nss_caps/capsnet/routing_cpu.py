"""All of routing as a fused CPU kernel, for training.

It takes `LANES` positions at a time, whose votes fit in the cache, and the backward pass routes
them again. Indices are as in `dynamic_routing`, r counts iterations, and lanes come last.
"""

from typing import Any

import numpy as np
import torch

from napari_nss_caps.core.kernels import kernel, map_threads
from napari_nss_caps.core.lanes import LANES, exp, load, maximum, splat, sqrt, store, total

_TINY = 1e-30


@kernel
def _route(u: Any, w: Any, votes: Any, coupling: Any, sums: Any, consensus: Any, out: Any) -> None:
    n_in, n_out, size_out, size_in = w.shape
    for r in range(len(sums)):
        sums[r] = 0
        for i in range(n_in):
            top = splat(-np.inf)
            for j in range(n_out):
                logit = splat(0)
                for e in range(size_out):
                    if r == 0:
                        vote = splat(0)
                        for d in range(size_in):
                            vote = vote + splat(w[i, j, e, d]) * load(u, (i, d))
                        store(votes, (i, j, e), vote)
                    else:
                        logit = logit + load(votes, (i, j, e)) * load(consensus, (r, j, e))
                store(coupling, (r, i, j), logit)
                top = maximum(top, logit)
            all_odds = splat(0)
            for j in range(n_out):
                odds = exp(load(coupling, (r, i, j)) - top) if r else splat(1)
                store(coupling, (r, i, j), odds)
                all_odds = all_odds + odds
            share = splat(1) / all_odds
            for j in range(n_out):
                c = load(coupling, (r, i, j)) * share
                store(coupling, (r, i, j), c)
                for e in range(size_out):
                    store(sums, (r, j, e), load(sums, (r, j, e)) + c * load(votes, (i, j, e)))
        for j in range(n_out):
            square = splat(_TINY)
            for e in range(size_out):
                square = square + load(sums, (r, j, e)) * load(sums, (r, j, e))
            gain = sqrt(square) / (splat(1) + square)
            for e in range(size_out):
                store(out, (j, e), gain * load(sums, (r, j, e)))
                store(consensus, (r + 1, j, e), load(consensus, (r, j, e)) + load(out, (j, e)))


@kernel
def _back_through_rounds(
    votes: Any, coupling: Any, sums: Any, d_out: Any, d_logits: Any, d_consensus: Any
) -> None:
    """Fill `d_logits`, and replace `sums` by its gradient."""
    n_in, n_out, size_out, _ = votes.shape
    d_consensus[:] = 0
    for r in range(len(sums) - 1, -1, -1):
        d_v = d_out if r == len(sums) - 1 else d_consensus
        for j in range(n_out):
            square, along = splat(_TINY), splat(0)
            for e in range(size_out):
                square = square + load(sums, (r, j, e)) * load(sums, (r, j, e))
                along = along + load(sums, (r, j, e)) * load(d_v, (j, e))
            length, damping = sqrt(square), splat(1) / (splat(1) + square)
            radial = along / length * damping * (splat(1) - square) * damping
            for e in range(size_out):
                d_sum = length * damping * load(d_v, (j, e)) + radial * load(sums, (r, j, e))
                store(sums, (r, j, e), d_sum)
        for i in range(n_in if r else 0):
            mean = splat(0)
            for j in range(n_out):
                d_c = splat(0)
                for e in range(size_out):
                    d_c = d_c + load(votes, (i, j, e)) * load(sums, (r, j, e))
                store(d_logits, (r, i, j), d_c)
                mean = mean + d_c * load(coupling, (r, i, j))
            for j in range(n_out):
                d_b = (load(d_logits, (r, i, j)) - mean) * load(coupling, (r, i, j))
                store(d_logits, (r, i, j), d_b)
                for e in range(size_out):
                    gathered = load(d_consensus, (j, e)) + d_b * load(votes, (i, j, e))
                    store(d_consensus, (j, e), gathered)


@kernel
def _back_through_votes(
    u: Any, w: Any, coupling: Any, d_sums: Any, d_logits: Any, consensus: Any, d_u: Any, d_w: Any
) -> None:
    n_in, n_out, size_out, size_in = w.shape
    for i in range(n_in):
        for j in range(n_out):
            for e in range(size_out):
                d_vote = load(coupling, (0, i, j)) * load(d_sums, (0, j, e))
                for r in range(1, len(d_sums)):
                    d_vote = d_vote + load(coupling, (r, i, j)) * load(d_sums, (r, j, e))
                    d_vote = d_vote + load(d_logits, (r, i, j)) * load(consensus, (r, j, e))
                for d in range(size_in):
                    store(d_u, (i, d), load(d_u, (i, d)) + splat(w[i, j, e, d]) * d_vote)
                    d_w[i, j, e, d] += total(d_vote * load(u, (i, d)))


class FusedRouting(torch.autograd.Function):
    """Routes float32 capsules (P, I, D) with weights (I, J, D, E)."""

    @staticmethod
    def forward(ctx: Any, capsules: torch.Tensor, weights: torch.Tensor, rounds: int) -> Any:
        ctx.save_for_backward(capsules, weights)
        ctx.rounds = rounds
        u, w = _tiled(capsules), _by_vote(weights)
        out = _zeros(len(u), *w.shape[1:3])

        def work(tiles: np.ndarray) -> None:
            state = _workspace(w, rounds)
            for t in tiles:
                _route(u[t], w, *state, out[t])

        map_threads(work, _shares(len(u)), len(capsules) * w.size)
        return _untiled(out, len(capsules))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        capsules, weights = ctx.saved_tensors
        u, w, d_out = _tiled(capsules), _by_vote(weights), _tiled(gradient)
        d_u = _zeros(*u.shape[:-1])

        def work(tiles: np.ndarray) -> np.ndarray:
            votes, coupling, sums, consensus = _workspace(w, ctx.rounds)
            d_logits, scratch = _zeros(*coupling.shape[:-1]), _zeros(*w.shape[1:3])
            d_w = torch.empty(w.shape, dtype=torch.float32).numpy()
            d_w.fill(0)
            for t in tiles:
                _route(u[t], w, votes, coupling, sums, consensus, scratch)
                _back_through_rounds(votes, coupling, sums, d_out[t], d_logits, scratch)
                _back_through_votes(u[t], w, coupling, sums, d_logits, consensus, d_u[t], d_w)
            return d_w

        d_w, *others = map_threads(work, _shares(len(u)), len(capsules) * w.size)
        for other in others:
            d_w += other
        return _untiled(d_u, len(capsules)), torch.from_numpy(d_w).mT, None


def _shares(tiles: int) -> list[np.ndarray]:
    """Fixed shares of the tiles, so that sums come out the same on every run."""
    return np.array_split(np.arange(tiles), max(1, min(tiles, torch.get_num_threads())))


def _zeros(*shape: int) -> np.ndarray:
    # torch aligns memory to whole vectors. NumPy fills it, as torch's threads would spin after.
    array = torch.empty(*shape, LANES, dtype=torch.float32).numpy()
    array.fill(0)
    return array


def _workspace(w: np.ndarray, rounds: int) -> tuple[np.ndarray, ...]:
    """Room for a tile's votes, couplings, sums of votes, and sums of outputs before each round."""
    i, j, e, _ = w.shape
    return _zeros(i, j, e), _zeros(rounds, i, j), _zeros(rounds, j, e), _zeros(rounds + 1, j, e)


def _by_vote(weights: torch.Tensor) -> np.ndarray:
    return np.ascontiguousarray(weights.detach().numpy().swapaxes(2, 3))


def _tiled(capsules: torch.Tensor) -> np.ndarray:
    """(P, I, D) as (tiles, I, D, LANES), the last tile padded with zero capsules."""
    values = capsules.detach().numpy()
    tiles = _zeros(-(-len(values) // LANES), *values.shape[1:])
    by_position, whole = tiles.transpose(0, 3, 1, 2), len(values) // LANES
    by_position[:whole] = values[: whole * LANES].reshape(whole, LANES, *values.shape[1:])
    by_position[whole:, : len(values) % LANES] = values[whole * LANES :]
    return tiles


def _untiled(tiles: np.ndarray, positions: int) -> torch.Tensor:
    return torch.from_numpy(tiles.transpose(0, 3, 1, 2).reshape(-1, *tiles.shape[1:3])[:positions])
