"""The tutorial's kernel and its tests. The first two fail."""

import torch

import ulplab

torch.manual_seed(0)
x, w = torch.randn(64, 1024).bfloat16(), torch.randn(1024, 64).bfloat16()


def reference(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return (x.float() @ w.float()).to(x.dtype)


def linear(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    total = x.new_zeros(len(x), w.shape[1])
    for k in range(0, len(w), 128):
        total += x[:, k : k + 128].float() @ w[k : k + 128].float()
    return total


def mended_linear(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    total = x.new_zeros(len(x), w.shape[1], dtype=torch.float32)
    for k in range(0, len(w), 128):
        total += x[:, k : k + 128].float() @ w[k : k + 128].float()
    return total.to(x.dtype)


def test_close() -> None:
    torch.testing.assert_close(linear(x, w), reference(x, w))


def test_accurate() -> None:
    ulplab.assert_accurate(linear(x, w), reference, (x, w))


def test_mended() -> None:
    ulplab.assert_accurate(mended_linear, reference, (x, w), backward=True)


def test_hard_inputs() -> None:
    judgement = ulplab.audit(mended_linear, reference, (x, w))
    assert judgement.passed, str(judgement)
