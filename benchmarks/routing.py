"""`dynamic_routing` against the textbook einsum form, forward and backward: time and memory."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import torch
from timing import median_seconds, print_ratio
from torch.profiler import ProfilerActivity, profile

import napari_nss_caps as nc

SHAPES = {  # Positions, then I, J, D and E.
    "32 capsules to 21 classes": (4096, 32, 21, 8, 16),
    "shipped 2 x 2 layer, a batch": (588, 48, 32, 8, 8),
    "shipped class layer, a batch": (2352, 8, 21, 8, 8),
    "Sabour et al.'s MNIST layer": (64, 1152, 10, 8, 16),
    "long capsules": (1009, 16, 16, 16, 16),
}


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


def peak_megabytes(call: Callable[[], object]) -> float:
    """The peaks of torch's and NumPy's allocations during `call`, added together."""
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as recording:
        tracemalloc.start()
        call()
        numpy_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    events = [e for e in recording.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return (float(torch.tensor(changes).cumsum(0).max()) + numpy_peak) / 1e6


def main() -> None:
    for case, (positions, n_in, n_out, size_in, size_out) in SHAPES.items():
        capsules = torch.randn(positions, n_in, size_in).mul(0.3).requires_grad_()
        weights = torch.randn(n_in, n_out, size_in, size_out).mul(0.3).requires_grad_()
        routes = {"ours": nc.dynamic_routing, "textbook": textbook}
        calls = {name: partial(train_step, f, capsules, weights) for name, f in routes.items()}
        seconds = median_seconds(calls, repeats=7)
        print_ratio(case, seconds["ours"], "textbook einsum", seconds["textbook"], target=3)
        ours, theirs = map(peak_megabytes, calls.values())
        print(f"  memory {ours:.0f} MB against {theirs:.0f} MB: {ours / theirs:.2f} (target 0.33)")
        if torch.cuda.is_available():
            routes |= {
                "triton": partial(nc.dynamic_routing, kernel="triton"),
                "compiled": torch.compile(textbook),
            }
            on_gpu = [x.detach().cuda().requires_grad_() for x in (capsules, weights)]
            seconds = median_seconds(
                {n: partial(train_step, f, *on_gpu) for n, f in routes.items()}
            )
            for peer, target in (("textbook", 5), ("compiled", 2), ("ours", 1)):
                print_ratio("  CUDA, Triton kernel", seconds["triton"], peer, seconds[peer], target)


if __name__ == "__main__":
    main()
