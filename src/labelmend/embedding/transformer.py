"""A vision transformer rewritten for speed on x86 processors. Its embeddings barely move."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from labelmend.embedding.onednn import has_onednn
from labelmend.models.encoders import Encoder
from labelmend.progress import log

LEAST_COSINE = 0.97
"""How close the rewritten encoder must stay to the original on made-up images."""


def can_accelerate(encoder: Encoder) -> bool:
    """Whether this is a stock timm transformer, on a processor with int8 kernels."""
    if not (has_onednn() and encoder.spec.is_timm):
        return False
    from timm.layers import Attention
    from timm.models.vision_transformer import Block, VisionTransformer

    network: Any = encoder.network
    return type(network) is VisionTransformer and all(
        type(block) is Block and type(block.attn) is Attention for block in network.blocks
    )


@torch.no_grad()
def accelerated(encoder: Encoder) -> Encoder:
    """A rewritten copy, or `encoder` itself if its weights do not bear rounding."""
    probes = _probes(encoder.spec.size)
    try:
        rewritten = _rewritten(encoder)
        cosine = F.cosine_similarity(rewritten(probes), encoder(probes)).min().item()
    except (AttributeError, RuntimeError) as error:  # oneDNN's operators are not public API.
        log.warning(f"Embedding in float32, which is slower, since int8 failed: {error}")
        return encoder
    if cosine >= LEAST_COSINE:
        return rewritten
    log.info("Embedding in float32, which is slower, since int8 would distort this encoder.")
    return encoder


class Int8Linear(nn.Module):
    """A linear layer with one scale for each output, and one range for each token.

    A token is rounded within its own range, so neither its batch nor the few tokens with huge
    activations cost it precision. Weights become whole numbers from `-most` to `most`.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, most: int) -> None:
        super().__init__()
        self.scales = weight.abs().amax(1).clamp_min(1e-20) / most
        levels = (weight / self.scales[:, None]).round()
        self.packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self.sums = levels.sum(1) * self.scales
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        low = x.amin(-1, keepdim=True)
        step = (x.amax(-1, keepdim=True) - low).clamp_min_(1e-20).div_(255)
        levels = (x - low).div_(step).add_(0.5).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, 0),
            *(self.packed, self.scales, self.zero_points, None),
            *(1.0, 0, torch.float32),
            *("none", [], ""),
        )
        return torch.addcmul(self.bias, y, step, out=y).addcmul_(low, self.sums)


def largest_weight() -> int:
    """127, or 63 on a processor without VNNI, which adds pairs of products in 16 bits."""
    x = torch.ones(64, 64).fill_diagonal_(0)
    exact = Int8Linear(torch.ones(64, 64), None, 127)(x).allclose(torch.tensor(63.0))
    return 127 if exact else 63


class ClassTokenBlock(nn.Module):
    """The last block, for the class token alone: nothing reads its other outputs."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        block, attention = self.block, self.block.attn
        qkv = attention.qkv(block.norm1(x)).unflatten(-1, (3, attention.num_heads, -1))
        q, k, v = qkv.permute(2, 0, 3, 1, 4)
        seen = F.scaled_dot_product_attention(attention.q_norm(q[:, :, :1]), attention.k_norm(k), v)
        token = x[:, :1] + block.ls1(attention.proj(attention.norm(seen.flatten(1)[:, None])))
        return token + block.ls2(block.mlp(block.norm2(token)))


def _rewritten(encoder: Encoder) -> Encoder:
    shared = {id(weight): weight for weight in encoder.parameters()}
    rewritten = copy.deepcopy(encoder, shared)
    network: Any = rewritten.network
    blocks = network.blocks
    if network.global_pool == "token" and getattr(blocks[-1].attn, "gate", None) is None:
        blocks[-1] = ClassTokenBlock(blocks[-1])
    most = largest_weight()
    for name, layer in list(blocks.named_modules()):
        if type(layer) is nn.Linear:
            blocks.set_submodule(name, Int8Linear(layer.weight, layer.bias, most))
    return rewritten


def _probes(size: int) -> Tensor:
    """Two fixed images with detail at every scale, as photographs have."""
    generator = torch.Generator().manual_seed(0)
    layers = [torch.rand(2, 3, side, side, generator=generator) for side in (3, 7, 16, 48)]
    return torch.stack([F.interpolate(layer, size, mode="bilinear") for layer in layers]).mean(0)
