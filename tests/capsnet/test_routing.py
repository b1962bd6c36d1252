import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import napari_nss_caps as nc
from napari_nss_caps.core.llvm_clash import isolate_triton


def procedure_1(capsules, weights, iterations):
    """Routing as the paper writes it, with the votes stored."""
    votes = torch.einsum("...id,ijde->...ije", capsules, weights)
    logits = votes.new_zeros(votes.shape[:-1])
    for _ in range(iterations):
        total = (logits.softmax(-1)[..., None] * votes).sum(-3)
        norm = total.norm(dim=-1, keepdim=True)
        outputs = total * norm / (1 + norm**2)
        logits = logits + (votes * outputs[..., None, :, :]).sum(-1)
    return outputs


def problem(leading, n_in, n_out, size_in, size_out, dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    capsules = torch.randn(*leading, n_in, size_in, generator=generator)
    weights = 0.4 * torch.randn(n_in, n_out, size_in, size_out, generator=generator)
    return capsules.to(dtype), weights.to(dtype)


def value_and_gradients(route, capsules, weights, iterations, **options):
    arguments = [x.clone().requires_grad_() for x in (capsules, weights)]
    outputs = route(*arguments, iterations, **options)
    probe = torch.arange(outputs.numel(), device=outputs.device).cos().view(outputs.shape)
    return outputs, *torch.autograd.grad((outputs * probe).sum(), arguments)


def assert_matches_paper(capsules, weights, iterations, tolerance, **options):
    ours = value_and_gradients(nc.dynamic_routing, capsules, weights, iterations, **options)
    paper = value_and_gradients(procedure_1, capsules.double(), weights.double(), iterations)
    for got, expected in zip(ours, paper, strict=True):
        assert got.dtype == capsules.dtype
        assert (got - expected).abs().max() <= tolerance * expected.abs().max() + 1e-12


@pytest.mark.parametrize(
    ("kernel", "dtype", "tolerance"),
    [("torch", torch.float64, 1e-9), ("numba", torch.float32, 2e-4)],
)
@pytest.mark.parametrize("iterations", [1, 2, 3, 5])
@pytest.mark.parametrize(
    "shape", [((), 3, 2, 4, 5), ((2, 7), 6, 1, 1, 3), ((3, 41), 32, 21, 8, 16), ((5,), 1, 4, 3, 1)]
)
def test_values_and_gradients_equal_procedure_1(shape, iterations, kernel, dtype, tolerance):
    assert_matches_paper(*problem(*shape, dtype), iterations, tolerance, kernel=kernel)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 2e-3), (torch.bfloat16, 2e-2)]
)
@pytest.mark.parametrize("kernel", ["torch", "numba"])
def test_lower_precision_with_zero_capsules(dtype, tolerance, kernel):
    capsules, weights = problem((40,), 8, 5, 4, 6, dtype)
    capsules[:10] = 0
    capsules[10:20, :3] = 0
    assert_matches_paper(capsules, weights, 3, tolerance, kernel=kernel)


def test_autocast_does_not_change_the_result():
    capsules, weights = problem((9,), 8, 5, 4, 6, torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = nc.dynamic_routing(capsules, weights)
    assert torch.equal(mixed, nc.dynamic_routing(capsules, weights))


def test_numpy_in_gives_numpy_out_and_no_positions_give_none():
    capsules, weights = problem((4,), 3, 2, 4, 5)
    routed = nc.dynamic_routing(capsules.numpy(), weights.numpy())
    np.testing.assert_allclose(routed, procedure_1(capsules, weights, 3).numpy())
    assert nc.dynamic_routing(capsules[:0], weights).shape == (0, 2, 5)


def test_bad_arguments_are_named():
    capsules, weights = problem((4,), 3, 2, 4, 5)
    with pytest.raises(nc.InputError, match=r"\(4, 3, 4\) and \(2, 2, 4, 5\)"):
        nc.dynamic_routing(capsules, weights[:2])
    with pytest.raises(nc.InputError, match="iterations"):
        nc.dynamic_routing(capsules, weights, 0)


def check_triton_kernel(device):
    for shape in [((19,), 3, 5, 4, 6), ((2, 8), 2, 21, 20, 8), ((3,), 2, 1, 1, 1)]:
        for dtype, tolerance in [(torch.float32, 1e-4), (torch.float16, 2e-3)]:
            capsules, weights = (x.to(device) for x in problem(*shape, dtype))
            capsules[0] = 0
            assert_matches_paper(capsules, weights, 3, tolerance, kernel="triton")


def test_triton_kernel_in_the_interpreter():
    pytest.importorskip("triton")
    # Triton reads the switch when it is imported, so the check needs a process of its own.
    script = f"import runpy; runpy.run_path({str(Path(__file__))!r})['check_triton_kernel']('cpu')"
    run = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("name", ["_forward", "_backward"])
def test_triton_kernel_compiles_for_a_gpu(name):
    isolate_triton()
    triton = pytest.importorskip("triton")
    from triton.backends.compiler import GPUTarget

    from napari_nss_caps.capsnet import voting_triton

    kernel = getattr(voting_triton, name)
    constants = {"n_in": 8, "J": 32, "D": 16, "E": 8, "P": 16}
    signature = {arg: "*fp32" if arg.endswith("_at") else "i32" for arg in kernel.arg_names}
    signature |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, constants)
    compiled = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 8})
    assert compiled.metadata.shared <= 96 * 1024


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_triton_kernel_on_a_gpu():
    check_triton_kernel("cuda")
