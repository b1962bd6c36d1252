"""Routing by agreement (Sabour, Frosst and Hinton, 2017, Procedure 1)."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, Literal, get_args

import torch

from napari_nss_caps.capsnet import voting
from napari_nss_caps.core.arrays import Array, ArrayInput, as_tensor, like_input
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError

Kernel = Literal["torch", "numba", "triton"]
_FUSED_VOTES = 2**19
"""Compiling the CPU kernel takes seconds, once. Only this many votes repay it."""


def length(capsules: torch.Tensor, dim: int = -1) -> torch.Tensor:
    """The length of each capsule, keeping `dim`. Its gradient at zero is zero, not NaN."""
    tiny = torch.finfo(capsules.dtype).tiny
    return capsules.square().sum(dim, keepdim=True).clamp_min(tiny).sqrt()


def squash(capsules: torch.Tensor, dim: int = -1) -> torch.Tensor:
    """Keep each capsule's direction, and map its length n to n² / (1 + n²)."""
    n = length(capsules, dim)
    return capsules * (n / (1 + n.square()))


def dynamic_routing(
    capsules: ArrayInput,
    weights: ArrayInput,
    iterations: int = 3,
    *,
    kernel: Kernel | None = None,
    device: DeviceLike = None,
) -> Array:
    """Route I input capsules to J output capsules by agreement, without storing the votes.

    Gradients flow through every iteration. Half-precision input is summed in float32.

    Args:
        capsules: Shape (..., I, D).
        weights: Shape (I, J, D, E). Capsule i votes `capsules[i] @ weights[i, j]` for output j.
        iterations: At least 1, which weights all votes equally.
        kernel: By default "numba", a fused CPU kernel, for large problems, and else
            "torch". "triton" is a fused CUDA kernel that has run only in Triton's interpreter.
        device: Where to compute. By default, where `capsules` is.

    Returns:
        The output capsules, (..., J, E).

    Examples:
        >>> dynamic_routing(torch.ones(5, 32, 8), torch.ones(32, 21, 8, 16)).shape
        torch.Size([5, 21, 16])
    """
    target = resolve_device(device, capsules)
    inputs = as_tensor(capsules, "capsules").to(target)
    matrices = as_tensor(weights, "weights").to(target)
    if matrices.ndim != 4 or inputs.shape[-2:] != matrices.shape[::2] or matrices.numel() == 0:
        raise InputError(
            "capsules and weights: expected shapes (..., I, D) and (I, J, D, E), "
            f"got {tuple(inputs.shape)} and {tuple(matrices.shape)}."
        )
    if not isinstance(iterations, int) or iterations < 1:
        raise InputError(f"iterations: expected a whole number from 1 up, got {iterations!r}.")
    given = torch.promote_types(inputs.dtype, matrices.dtype)
    dtype = torch.promote_types(given, torch.float32)
    rows, matrices = inputs.reshape(-1, *inputs.shape[-2:]).to(dtype), matrices.to(dtype)
    kernel = _choose_kernel(kernel, rows, matrices)
    if kernel == "numba":
        from napari_nss_caps.capsnet.routing_cpu import FusedRouting

        outputs = FusedRouting.apply(rows, matrices, iterations)
    else:
        with torch.autocast(target.type, enabled=False):
            *_, outputs = routing_rounds(rows, matrices, iterations, kernel)
    outputs = outputs.reshape(*inputs.shape[:-2], *outputs.shape[1:])
    return like_input(outputs.to(given) if given.is_floating_point else outputs, capsules)


def _choose_kernel(kernel: Kernel | None, rows: torch.Tensor, weights: torch.Tensor) -> Kernel:
    if kernel not in (None, *get_args(Kernel)):
        raise InputError(f"kernel: expected one of {', '.join(get_args(Kernel))}, got {kernel!r}.")
    fusable = rows.is_cpu and rows.dtype == torch.float32
    if kernel == "numba" and not fusable:
        raise InputError("kernel: 'numba' takes float32 or half precision on the CPU. Use 'torch'.")
    large = len(rows) * weights.numel() // weights.shape[2] >= _FUSED_VOTES
    return kernel or ("numba" if fusable and large else "torch")


def routing_rounds(
    capsules: torch.Tensor, weights: torch.Tensor, iterations: int, kernel: Kernel = "torch"
) -> Iterator[torch.Tensor]:
    """Yield the outputs (P, J, E) of capsules (P, I, D) after each iteration."""
    _, n_out, _, size_out = weights.shape
    # Positions go last: then every sum runs over whole rows, however short the capsules are.
    inputs = capsules.permute(2, 1, 0).contiguous()
    matrices = weights.permute(1, 3, 2, 0).contiguous()
    # A logit is the sum of a vote's agreements so far: its product with the sum of the outputs.
    consensus = None
    for _ in range(iterations):
        if consensus is None:
            total = (matrices.flatten(2).flatten(0, 1) / n_out) @ inputs.flatten(0, 1)
        else:
            total = _CoupledVotes.apply(inputs, matrices, consensus, _implementation(kernel))
        outputs = squash(total.view(n_out, size_out, inputs.shape[2]), dim=1)
        consensus = outputs if consensus is None else consensus + outputs
        yield outputs.permute(2, 0, 1)


def _implementation(kernel: Kernel) -> ModuleType:
    if kernel == "torch":
        return voting
    from napari_nss_caps.capsnet import voting_triton

    return voting_triton


class _CoupledVotes(torch.autograd.Function):
    """One iteration's sum of votes. Its backward pass computes the couplings again."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: torch.Tensor,
        matrices: torch.Tensor,
        consensus: torch.Tensor,
        implementation: ModuleType,
    ) -> torch.Tensor:
        ctx.save_for_backward(inputs, matrices, consensus)
        ctx.implementation = implementation
        return implementation.sum_votes(inputs, matrices, consensus)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        with torch.autocast(gradient.device.type, enabled=False):
            return *ctx.implementation.sum_votes_backward(*ctx.saved_tensors, gradient), None
