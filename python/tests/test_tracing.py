"""What a trace of a PyTorch function follows, what it allows, and what it refuses."""

import copy
import inspect
import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import ulplab
from ulplab.tracing import trace


def assert_tight(function, *inputs, error=1e-3):
    """The function is within its own trace's allowance, and a small error is not."""
    result = function(*(x.clone() for x in inputs))
    ulplab.assert_accurate(result, function, inputs)
    assert ulplab.judge(result * (1 + error), function, inputs).grade == "beyond_rounding"


def this_line():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno}"


def test_a_trace_reads_as_the_function_was_written():
    def rms_norm(x, w):
        return (x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * w

    x, w = torch.randn(2, 3, 8).bfloat16(), torch.randn(8).bfloat16()
    assert trace(rms_norm, (x, w))[0].text == "bf16(bf16(x * rsqrt(mean(pow(x, 2)) + 1e-06)) * w)"
    assert trace(nn.Linear(8, 4).bfloat16(), (x,), ["x"])[0].text == "bf16(x @ weight.T + bias)"


def test_the_roundings_of_the_reference_are_allowed_and_no_others():
    x, y = torch.randn(2, 4000).bfloat16()

    def in_steps(x, y):
        return F.silu(x) * y

    def fused(x, y):
        return in_steps(x.float(), y.float()).bfloat16()

    assert ulplab.judge(in_steps(x, y), in_steps, (x, y))
    assert ulplab.judge(fused(x, y), in_steps, (x, y))
    assert ulplab.judge(in_steps(x, y), fused, (x, y)).grade == "beyond_rounding"


def test_steps_in_f32_are_allowed_for_a_result_of_f64_only_where_they_are_written():
    x = torch.randn(500, dtype=torch.float64)
    narrow = x.float().exp().double() * x
    assert ulplab.judge(narrow, lambda x: x.float().exp().double() * x, x)
    assert ulplab.judge(narrow, lambda x: x.exp() * x, x).grade == "beyond_rounding"


def random_view(x, draw):
    for _ in range(3):
        axis = draw.randrange(x.ndim)
        size = x.shape[axis]
        views = [
            x.transpose(axis, -1),
            x.unsqueeze(axis),
            x.narrow(axis, size // 3, size - size // 3),
            x.movedim(axis, 0)[size % 2 :: 2],
            x.select(axis, size // 2) if x.ndim > 1 else x,
            x.diagonal(0, 0, -1) if x.ndim > 1 else x,
            x.unflatten(axis, (2, -1)) if size % 2 == 0 else x,
            x.view(-1, 6) if x.is_contiguous() and x.numel() % 6 == 0 else x,
        ]
        x = draw.choice([view for view in views if view.numel()])
    return x


@pytest.mark.parametrize("seed", range(40))
def test_writes_through_any_view_show_in_every_other(seed):
    def function(x):
        draw, y = random.Random(seed), x * 2
        early = random_view(y, draw)
        random_view(y, draw).neg_()
        random_view(y, draw).add_(0.5)
        return y, early, early.unfold(0, 1 + len(early) // 2, 1), early.expand(2, *early.shape)

    x = torch.arange(1.0, 145).view(4, 6, 6).permute([(0, 1, 2), (2, 0, 1)][seed % 2])
    ulplab.assert_accurate(function(x), function, x, require="correct_rounding")


def test_a_trace_changes_neither_the_inputs_nor_the_module():
    norm, x, cache = nn.BatchNorm1d(4), torch.randn(8, 4), torch.zeros(16, 4)
    before, original = copy.deepcopy(norm.state_dict()), x.clone()

    def function(x):
        cache[4:12] = norm(x.mul_(2))
        return cache.sum(1), x

    expected = F.pad(F.batch_norm(x * 2, None, None, training=True).sum(1), (4, 4))
    ulplab.assert_accurate((expected, x * 2), function, x)
    assert torch.equal(x, original) and not cache.any()
    assert all(torch.equal(before[name], tensor) for name, tensor in norm.state_dict().items())


def rotated_as_complex(x):
    turns = torch.polar(torch.ones(6, 4), torch.outer(torch.arange(6.0), 100 ** -torch.arange(0, 1, 0.25)))
    return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (4, 2))) * turns).flatten(-2)


def rotated_in_place(x):
    result = torch.empty_like(x)
    result[..., 0::2], result[..., 1::2] = x[..., 1::2].sin(), x[..., 0::2].exp()
    return result


def experts(x):
    weights, chosen = x.softmax(-1).flatten(0, 1).topk(2)
    result = torch.zeros(18, 8)
    for expert in range(8):
        rows, ranks = torch.where(chosen == expert)
        result.index_add_(0, rows, x.flatten(0, 1)[rows].add(expert).tanh() * weights[rows, ranks, None])
    return result


def recurrence(x):
    state, states = torch.zeros(3, 8), []
    for step in x.unbind(1):
        state = state * step.sigmoid() + step
        states.append(state)
    return torch.stack(states, 1)


def own_gradient(x):
    x = x.detach().requires_grad_()
    x.softmax(-1).square().sum().backward()
    return x.grad


def under_autocast(x):
    with torch.autocast("cpu", torch.bfloat16):
        return F.linear(x, x[0]).float()


@pytest.mark.parametrize(
    "function",
    [
        rotated_as_complex,
        rotated_in_place,
        experts,
        recurrence,
        own_gradient,
        torch.vmap(lambda x: x.softmax(0) @ x.T),
        lambda x: x.exp() if x.sum() > -1000 else x,
        lambda x: x / x.abs().max().item(),
        lambda x: torch.add(x, x[0], alpha=3, out=torch.empty(0)),
        lambda x: (x.view(torch.int32) & 0x7FFFFFFF).view(torch.float32).sqrt(),
        lambda x: torch.einsum("bij,bkj->bik", x, x)[x[..., :6] > 0],
        lambda x: x,
    ],
    ids=lambda function: function.__name__,
)
def test_ordinary_python_is_followed(function):
    assert_tight(function, torch.randn(3, 6, 8))


def test_autocast_shows_in_the_allowance():
    assert_tight(under_autocast, torch.randn(3, 6, 8), error=0.1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, activation="gelu"),
        lambda: nn.Sequential(nn.Conv1d(6, 4, 3, padding=1), nn.BatchNorm1d(4), nn.ReLU(), nn.AvgPool1d(2)),
        lambda: nn.Sequential(nn.ConvTranspose1d(6, 4, 3, 2), nn.GroupNorm(2, 4), nn.SiLU(), nn.MaxPool1d(2)),
        lambda: nn.Sequential(nn.Flatten(), nn.GRUCell(48, 5)),
    ],
    ids=["encoder", "convolution", "transposed", "cell"],
)
def test_a_module_is_a_reference_for_results_and_gradients(make):
    module, x = make().eval(), torch.randn(3, 6, 8)
    assert_tight(module, x, error=0.01)
    ulplab.assert_accurate(module, module, x, backward=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_a_whole_layer_has_an_allowance_that_tells_faults(dtype):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=True).eval().to(dtype)
    x = torch.randn(2, 8, 16).to(dtype)
    for inputs in (x, x.sign(), x * 20):
        ulplab.assert_accurate(layer(inputs), layer, inputs)
    faulty = copy.deepcopy(layer)
    faulty.norm2.eps = 0.5 if dtype == torch.bfloat16 else 1e-4
    assert ulplab.judge(faulty(x), layer, x).grade == "beyond_rounding"


class SiluWithAWrongGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return F.silu(x)

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[0].sigmoid()


def test_a_wrong_gradient_fails():
    judgement = ulplab.judge(SiluWithAWrongGradient.apply, lambda x: F.silu(x), torch.randn(100), backward=True)
    assert (judgement.grade, judgement.label) == ("beyond_rounding", "gradient of x")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize(
    "options", [{"is_causal": True}, {"attn_mask": torch.arange(24)[:, None] % 5 > torch.arange(24) % 3}]
)
def test_fused_attention_and_its_gradients_pass(dtype, options):
    def attend(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options)

    q, (k, v) = torch.randn(2, 4, 24, 16).to(dtype), torch.randn(2, 2, 2, 24, 16).to(dtype)
    ulplab.assert_accurate(attend, attend, (q, k, v), backward=True)


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (lambda x: torch.linalg.inv(x) + 1, this_line(), "aten.linalg_inv_ex.* there is no rule"),
        (lambda x: F.dropout(x), this_line(), "it is random"),
        (lambda x: x / x.sum().item(), this_line(), "Tensor.item.* keep it a tensor"),
        (lambda x: torch.from_numpy(x.numpy() * 2), this_line(), "numpy.* out of PyTorch"),
        (lambda x: torch.tensor([row.sum() for row in x]), this_line(), "tensor.* out of PyTorch"),
        (lambda x: torch.tensor(x.exp().tolist()), this_line(), "tolist.* out of PyTorch"),
        (lambda x: x.exp().view(torch.int32).float(), this_line(), "reads the bits"),
        (lambda x: x[(x * 1e-9 + 1).argmax(0)], this_line(), "aten.argmax.* within rounding of each other"),
        (lambda x: x[x * 1e-9 + 1 > 1], this_line(), "aten.gt.* within rounding of each other"),
        (lambda x: torch.fft.fft(x).real, this_line(), "complex"),
    ],
)
def test_what_cannot_be_traced_is_named_with_its_line(function, line, message):
    x = torch.randn(4, 4)
    with pytest.raises(ulplab.TraceError, match=message) as raised:
        ulplab.judge(x, function, x)
    assert f"{line}:" in str(raised.value)


def test_a_gradient_that_cannot_be_traced_names_the_line_of_its_op():
    function, line = lambda x: torch.cdist(x, x + 1, p=3), this_line()
    with pytest.raises(ulplab.TraceError, match="_cdist_backward.* in the gradient") as raised:
        ulplab.judge(function, function, torch.randn(4, 4), backward=True)
    assert f"{line}:" in str(raised.value)


def test_an_op_that_no_result_needs_may_be_anything():
    def function(x):
        print(torch.linalg.svdvals(x), torch.rand(2))
        return x.exp()

    assert_tight(function, torch.randn(4, 4))


def test_no_name_of_an_input_changes_the_formula():
    x = torch.randn(5)
    for name in ["pi", "exp", "t", "x); 0 * (x", "é"]:
        (traced,) = trace(lambda x: x.sin() * x.sin().cos(), (x,), [name])
        assert ulplab.judge(x.sin() * x.sin().cos(), traced.text, traced.operands)
