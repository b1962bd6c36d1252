"""`dynamic_routing` against the textbook einsum form, forward and backward: time and memory."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import torch
from timing import median_seconds
from torch.profiler import ProfilerActivity, profile

import napari_nss_caps as nc

SHAPES = {  # Positions, then I, J, D and E.
    "32 capsules to 21 classes": (4096, 32, 21, 8, 16),
    "shipped 2 x 2 layer, a batch": (588, 48, 32, 8, 8),
    "shipped class layer, a batch": (2352, 8, 21, 8, 8),
    "Sabour et al.'s MNIST layer": (64, 1152, 10, 8, 16),
    "long capsules": (1009, 16, 16, 16, 16),
}
GPU_BATCH = 16
"""A GPU gets this many times the positions."""


def textbook(capsules: torch.Tensor, weights: torch.Tensor, iterations: int = 3) -> torch.Tensor:
    """Procedure 1 with the votes stored, less its last update, which nothing uses."""
    votes = torch.einsum("pid,ijde->pije", capsules, weights)
    logits = votes.new_zeros(votes.shape[:-1])
    for iteration in range(iterations):
        total = torch.einsum("pij,pije->pje", logits.softmax(-1), votes)
        norm = total.norm(dim=-1, keepdim=True)
        outputs = total * (norm / (1 + norm**2))
        if iteration + 1 < iterations:
            logits = logits + torch.einsum("pije,pje->pij", votes, outputs)
    return outputs


def train_step(route: Callable[..., torch.Tensor], *arguments: torch.Tensor) -> None:
    torch.autograd.grad(route(*arguments).square().sum(), arguments)
    if arguments[0].is_cuda:
        torch.cuda.synchronize()


def forward_only(route: Callable[..., torch.Tensor], *arguments: torch.Tensor) -> None:
    with torch.no_grad():
        route(*arguments)
    if arguments[0].is_cuda:
        torch.cuda.synchronize()


def peak_megabytes(call: Callable[[], object], device: str) -> float:
    """The peak of torch's allocations during `call`; on the CPU, added to that of NumPy's."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as recording:
        tracemalloc.start()
        call()
        numpy_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    events = [e for e in recording.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return (float(torch.tensor(changes).cumsum(0).max()) + numpy_peak) / 1e6


def main(device: str) -> None:
    routes = {"ours": nc.dynamic_routing, "textbook": textbook}
    print(
        "| Positions | I, J, D, E | Pass | Ours | MB | Textbook | MB | Ratio |\n" + "|---" * 8 + "|"
    )
    for positions, n_in, n_out, size_in, size_out in SHAPES.values():
        positions *= 1 if device == "cpu" else GPU_BATCH
        capsules = torch.randn(positions, n_in, size_in, device=device).mul(0.3).requires_grad_()
        weights = (
            torch.randn(n_in, n_out, size_in, size_out, device=device).mul(0.3).requires_grad_()
        )
        for name, step in (("forward", forward_only), ("and backward", train_step)):
            calls = {key: partial(step, route, capsules, weights) for key, route in routes.items()}
            seconds = median_seconds(calls)
            cells = [
                f"{seconds[key] * 1e3:.3g} ms | {peak_megabytes(call, device):.0f}"
                for key, call in calls.items()
            ]
            shape = f"{positions} | {n_in}, {n_out}, {size_in}, {size_out}"
            ratio = seconds["textbook"] / seconds["ours"]
            print(f"| {shape} | {name} | {' | '.join(cells)} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main("cuda" if torch.cuda.is_available() else "cpu")
