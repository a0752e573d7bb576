import pytest
import torch
from torch.nn import functional

from rollick.nn import products

pytestmark = pytest.mark.skipif(
    not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="this PyTorch has no oneDNN"
)


def derivatives(linear, x, weight, bias):
    """The result, its gradients, and those of a penalty on the input's gradient, as GAIL has."""
    result = linear(x, weight, bias).tanh()
    first = torch.autograd.grad(result.sum(), (x, weight, bias), create_graph=True)
    return result, *first, *torch.autograd.grad(first[0].square().sum(), (weight, bias))


@pytest.mark.parametrize("rows", [(256,), (16, 20)])
def test_onednn_gives_the_usual_results_and_both_derivatives(rows, monkeypatch):
    monkeypatch.setattr(products, "PREFERS_ONEDNN", True)
    shapes = ((*rows, 90), (100, 90), (100,))
    inputs = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    with torch.profiler.profile() as profile:
        found = derivatives(products.linear, *inputs)
    assert not {"aten::mm", "aten::addmm"} & {event.name for event in profile.events()}
    expected = derivatives(functional.linear, *inputs)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-4)
