"""PyTorch's own samples, for some ops of each kind. `scripts/check/op_db.py` runs them all."""

import pytest
import torch
from op_db import outcomes

PLAIN = """
add div.no_rounding_mode clamp where masked_fill logaddexp sum mean var std logsumexp
linalg.vector_norm max.reduction_with_dim cumsum sort topk matmul addmm einsum
softmax log_softmax native_layer_norm native_batch_norm cat flip tril gather
index_add index_put scatter_add scatter_reduce.amax unfold __getitem__
"""
FUNCTIONAL = """
gelu silu softplus rms_norm group_norm cross_entropy nll_loss
pad.constant pad.reflect conv2d conv_transpose2d avg_pool2d adaptive_avg_pool2d max_pool2d
interpolate.bilinear interpolate.nearest
"""
NAMES = PLAIN.split() + [f"nn.functional.{name}" for name in FUNCTIONAL.split()]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_an_op_and_its_gradient_pass_and_a_planted_error_does_not(name):
    for backward in (False, True):
        found = list(outcomes(name, torch.float32, 3, backward=backward))
        assert [outcome for outcome in found if outcome.detail] == []
        assert any(outcome.kind == "passed" for outcome in found)
