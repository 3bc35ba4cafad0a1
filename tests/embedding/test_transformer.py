import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from labelmend.embedding import transformer as module
from labelmend.embedding.transformer import ClassTokenBlock, Int8Linear, accelerated, can_accelerate
from labelmend.models.devices import seeded
from labelmend.models.encoders import build_encoder

needs_int8 = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs x86"
)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@needs_int8
@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 70), st.booleans())
def test_int8_is_the_product_of_the_rounded_factors(seed, inputs, outputs, bias):
    with seeded(seed):
        linear = nn.Linear(inputs, outputs, bias)
        x = torch.randn(2, 5, inputs) * torch.logspace(-2, 2, 5)[:, None]

    def rounded(values, low, step):
        return low + ((values - low) / step.clamp_min(1e-20)).round() * step

    most, (low, high) = module.largest_weight(), x.aminmax(dim=-1, keepdim=True)
    weight = rounded(linear.weight, 0, linear.weight.abs().amax(1, keepdim=True) / most)
    expected = nn.functional.linear(rounded(x, low, (high - low) / 255), weight, linear.bias)
    layer = Int8Linear(linear.weight, linear.bias, most)
    error = (layer(x) - expected).abs() / x.abs().amax(-1, keepdim=True)
    assert error.median() < 1e-5
    assert error.max() < 0.01  # A tie may round the other way.


@needs_int8
def test_int8_neither_overflows_nor_divides_by_zero():
    weight = torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 384)
    x = torch.stack([torch.arange(384).clamp_max(1), torch.ones(384), torch.zeros(384)])
    layer = Int8Linear(weight, None, module.largest_weight())
    torch.testing.assert_close(layer(x), x @ weight.T)


@pytest.mark.parametrize("options", [{}, {"qk_norm": True}, {"scale_attn_norm": True}])
def test_the_class_token_needs_no_other_output(transformer, options):
    block, x = transformer(**options).network.blocks[-1], torch.randn(3, 17, 48)
    torch.testing.assert_close(ClassTokenBlock(block)(x), block(x)[:, :1])


@needs_int8
@pytest.mark.parametrize("options", [{}, {"global_pool": "avg"}, {"reg_tokens": 4}])
def test_the_rewritten_encoder_agrees_with_the_original(transformer, options):
    encoder, x = transformer(**options), torch.rand(4, 3, 64, 64)
    before = encoder(x)
    assert can_accelerate(encoder)
    rewritten = accelerated(encoder)
    assert any(isinstance(layer, Int8Linear) for layer in rewritten.modules())
    torch.testing.assert_close(rewritten(x), before, atol=0.05, rtol=0)
    assert torch.equal(encoder(x), before)


@needs_int8
def test_weights_that_do_not_bear_rounding_stay_in_float32(transformer):
    encoder = transformer()
    for block in encoder.network.blocks:
        # One huge channel that no weight reads leaves the others no int8 levels.
        block.norm2.bias[0], block.mlp.fc1.weight[:, 0] = 1e4, 0
        block.ls2.gamma.fill_(100)
    assert accelerated(encoder) is encoder


def test_a_torch_without_the_operators_embeds_in_float32(transformer, monkeypatch, caplog):
    monkeypatch.setattr(module, "Int8Linear", lambda *_: torch.ops.onednn.no_such_operator)
    encoder = transformer()
    assert accelerated(encoder) is encoder
    assert "float32" in caplog.text


def test_other_architectures_are_left_alone():
    assert not can_accelerate(build_encoder("pixels"))
    assert not can_accelerate(build_encoder("test_resnet", pretrained=False))
