"""A Llama-style decoder layer, in PyTorch and from ako's ops."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from models import EPS, KV_HEADS, PAGE_SIZE, POSITIONS, Q_HEADS, Work
from torch import Tensor
from torch.nn import functional


class Layer(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor
    out: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    down: Tensor
    k_cache: Tensor  # [batch, heads, context, head_dim] for PyTorch, and by slot for ako
    v_cache: Tensor


def draw_layer(work: Work) -> Layer:
    def normal(*shape: int, std: float = 1, mean: float = 0) -> Tensor:
        return torch.empty(shape, dtype=torch.bfloat16).normal_(mean, std)

    hidden, cache = work.hidden, (work.batch, KV_HEADS, work.context, work.head_dim)
    return Layer(
        normal(hidden, mean=1, std=0.1),
        normal(work.qkv_width, hidden, std=hidden**-0.5),
        normal(hidden, hidden, std=hidden**-0.5),
        normal(hidden, mean=1, std=0.1),
        normal(2 * work.mlp, hidden, std=hidden**-0.5),
        normal(hidden, work.mlp, std=work.mlp**-0.5),
        normal(*cache),
        normal(*cache),
    )


def angle_tables(head_dim: int) -> tuple[Tensor, Tensor]:
    rates = 500000.0 ** (-torch.arange(0, head_dim, 2) / head_dim)
    angles = torch.arange(POSITIONS)[:, None] * rates
    return angles.cos(), angles.sin()


def rmsnorm(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], weight, EPS)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.chunk(2, -1)
    return torch.cat((low * cos - high * sin, high * cos + low * sin), -1)


def torch_layer(x: Tensor, layer: Layer, positions: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """x is [batch, tokens, hidden]. The caches are dense and just full, so no mask is needed."""
    qkv = functional.linear(rmsnorm(x, layer.attention_norm), layer.qkv)
    heads = qkv.unflatten(2, (Q_HEADS + 2 * KV_HEADS, -1)).transpose(1, 2)
    q, k, v = heads.split((Q_HEADS, KV_HEADS, KV_HEADS), 1)
    layer.k_cache.index_copy_(2, positions, rotate(k, cos, sin))
    layer.v_cache.index_copy_(2, positions, v)
    mixed = functional.scaled_dot_product_attention(
        rotate(q, cos, sin), layer.k_cache, layer.v_cache, is_causal=x.shape[1] > 1, enable_gqa=True
    )
    x = x + functional.linear(mixed.transpose(1, 2).flatten(2), layer.out)
    gate, up = functional.linear(rmsnorm(x, layer.mlp_norm), layer.gate_up).chunk(2, -1)
    return x + functional.linear(functional.silu(gate) * up, layer.down)


@dataclass
class AkoStack:
    """Five calls a layer. In decoding, each sequence's pages lie anywhere in the cache."""

    work: Work
    cache: Any  # an ako.Cache

    def __post_init__(self) -> None:
        work = self.work
        self.ops = {name: self.cache.load(name) for name in work.shapes()}
        count = work.slots // PAGE_SIZE
        pages = torch.arange(count) if work.is_prefill else torch.randperm(count)
        self.all_slots = (pages[:, None] * PAGE_SIZE + torch.arange(PAGE_SIZE)).view(work.batch, -1)
        self.slots = self.all_slots[:, -work.tokens :].flatten().clone()
        self.positions = torch.arange(work.context - work.tokens, work.context).repeat(work.batch)
        self.tables = angle_tables(work.head_dim)
        sequences = torch.arange(work.batch + 1, dtype=torch.int32)
        self.starts = sequences * work.tokens
        last_lengths = torch.full((work.batch,), PAGE_SIZE, dtype=torch.int32)
        self.page_table = sequences * (count // work.batch), pages.int(), last_lengths

    def paged(self, layer: Layer) -> Layer:
        """The same layer, with copies of its caches in this stack's slots."""
        k_cache, v_cache = (
            dense.transpose(1, 2).flatten(0, 1)[self.all_slots.flatten().argsort()].contiguous()
            for dense in (layer.k_cache, layer.v_cache)
        )
        return layer._replace(k_cache=k_cache, v_cache=v_cache)

    def attend(self, q: Tensor, layer: Layer) -> Any:
        caches, scale = (layer.k_cache, layer.v_cache), self.work.head_dim**-0.5
        if self.work.is_prefill:
            return self.ops["attention_prefill"](q, *caches, self.starts, scale)
        pages = (cache.unflatten(0, (-1, PAGE_SIZE)) for cache in caches)
        attention = self.ops["gqa_paged_decode"]
        return attention(q, *pages, *self.page_table, scale)[0]

    def layer(self, x: Tensor, layer: Layer) -> Tensor:
        """x is [batch * tokens, hidden]."""
        q, _, _ = self.ops["norm_gemm_rope"](
            x, layer.attention_norm, layer.qkv, self.positions, *self.tables,
            self.slots, layer.k_cache, layer.v_cache, EPS, q_heads=Q_HEADS,
        )  # fmt: skip
        x = self.ops["gemm_add"](self.attend(q, layer).flatten(1), layer.out, x)
        inner = self.ops["norm_gemm_silu_mul"](
            x, layer.mlp_norm, layer.gate_up, EPS, n=self.work.mlp
        )
        result: Tensor = self.ops["gemm_add"](inner, layer.down, x)
        return result
