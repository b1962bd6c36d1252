"""Routing by agreement (Sabour, Frosst and Hinton, 2017, Procedure 1)."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, Literal

import torch

from napari_nss_caps.capsnet import voting
from napari_nss_caps.core.arrays import Array, ArrayInput, as_tensor, like_input
from napari_nss_caps.core.device import DeviceLike, resolve_device
from napari_nss_caps.core.errors import InputError

Kernel = Literal["torch", "triton"]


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
    kernel: Kernel = "torch",
    device: DeviceLike = None,
) -> Array:
    """Route I input capsules to J output capsules by agreement, without storing the votes.

    Gradients flow through every iteration. Half-precision input is summed in float32.

    Args:
        capsules: Shape (..., I, D).
        weights: Shape (I, J, D, E). Capsule i votes `capsules[i] @ weights[i, j]` for output j.
        iterations: At least 1, which weights all votes equally.
        kernel: "triton" selects a fused CUDA kernel that has run only in Triton's interpreter.
        device: Where to compute. By default, where `capsules` is.

    Returns:
        The output capsules, (..., J, E).

    Example:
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
    if kernel not in ("torch", "triton"):
        raise InputError(f"kernel: expected 'torch' or 'triton', got {kernel!r}.")
    given = torch.promote_types(inputs.dtype, matrices.dtype)
    with torch.autocast(target.type, enabled=False):
        *_, outputs = routing_rounds(inputs, matrices, iterations, kernel)
    return like_input(outputs.to(given) if given.is_floating_point else outputs, capsules)


def routing_rounds(
    capsules: torch.Tensor, weights: torch.Tensor, iterations: int, kernel: Kernel = "torch"
) -> Iterator[torch.Tensor]:
    """Yield the output capsules (..., J, E) after each iteration."""
    dtype = torch.promote_types(torch.promote_types(capsules.dtype, weights.dtype), torch.float32)
    n_in, n_out, size_in, size_out = weights.shape
    # Positions go last: then every sum runs over whole rows, however short the capsules are.
    inputs = capsules.reshape(-1, n_in, size_in).permute(2, 1, 0).to(dtype).contiguous()
    matrices = weights.permute(1, 3, 2, 0).to(dtype).contiguous()
    # A logit is the sum of a vote's agreements so far: its product with the sum of the outputs.
    consensus = None
    for _ in range(iterations):
        if consensus is None:
            total = (matrices.flatten(2).flatten(0, 1) / n_out) @ inputs.flatten(0, 1)
        else:
            total = _CoupledVotes.apply(inputs, matrices, consensus, _implementation(kernel))
        outputs = squash(total.view(n_out, size_out, inputs.shape[2]), dim=1)
        consensus = outputs if consensus is None else consensus + outputs
        yield outputs.permute(2, 0, 1).reshape(*capsules.shape[:-2], n_out, size_out)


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
