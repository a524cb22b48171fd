"""Everything that is timed. Each is imported where it is used, so a missing one costs only itself.

A contender turns a case into its forms, of which the fastest competes; none if it lacks the op. A
form takes one set of inputs, prepares what it needs untimed, and returns the launch.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import operations
import torch
from cases import Case
from operations import EPS, Tensors, new_outputs
from timer import Launch

Form = Callable[[Tensors], Launch]
Contender = Callable[[Case], list[Form]]


def eps_of(case: Case) -> dict[str, float]:
    return {"eps": EPS} if case.op.endswith("norm") else {}


def as_tuple(result: Any) -> Tensors:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def allocating(function: Callable[..., Any]) -> list[Form]:
    def form(inputs: Tensors) -> Launch:
        return lambda: as_tuple(function(*inputs))

    return [form]


@cache
def ako_op(name: str, chained: bool, on_miss: str) -> Any:
    import ako

    return ako.Cache(chained=chained, on_miss=on_miss).load(name)


def ako_winner(chained: bool, case: Case, on_miss: str = "fail") -> list[Form]:
    op = ako_op(case.op, chained, on_miss)

    def form(inputs: Tensors) -> Launch:
        out = new_outputs(case, inputs)
        options: dict[str, Any] = {"style": case.style} if case.op == "rope" else eps_of(case)
        if out:
            options["out"] = out if len(out) > 1 else out[0]

        def launch() -> Tensors:
            op(*inputs, **options)
            return out or inputs[:2]

        return launch

    return [form]


def copy(case: Case) -> list[Form]:
    """Reads half of the op's bytes and writes the other half."""

    def form(inputs: Tensors) -> Launch:
        size = inputs[0].element_size()
        source = inputs[0].new_empty(case.bytes_moved(size) // (2 * size)).normal_()
        target = torch.empty_like(source)
        return lambda: (torch.neg(source, out=target),)

    return [form]


def eager(case: Case) -> list[Form]:
    return allocating(operations.maths(case))


def compiled(case: Case) -> list[Form]:
    return allocating(torch.compile(operations.maths(case), dynamic=False, fullgraph=True))


def triton(chained: bool, case: Case) -> list[Form]:
    import triton_kernels

    def form(config: dict[str, int], inputs: Tensors) -> Launch:
        out = new_outputs(case, inputs)
        return partial(triton_kernels.launch, case, config, chained, inputs, out)

    return [partial(form, config) for config in triton_kernels.configs(case)]


def liger_rope(gathered: bool, case: Case) -> list[Form]:
    """Liger takes each token's angles, not positions; with `gathered` it gets them for free."""
    if case.style != "neox":
        return []
    from liger_kernel.ops.rope import rope_forward

    def form(inputs: Tensors) -> Launch:
        q, k, positions, cos, sin = inputs
        heads_first = [x[None].transpose(1, 2) for x in (q, k)]

        def gather() -> Tensors:
            return cos[positions][None], sin[positions][None]

        ready = gather()

        def launch() -> Tensors:
            angles = ready if gathered else gather()
            turned = rope_forward(*heads_first, *angles, rotary_dim=case.width)
            return tuple(x.transpose(1, 2)[0] for x in turned[:2])

        return launch

    return [form]


def liger(case: Case) -> list[Form]:
    from liger_kernel.ops import fused_add_rms_norm, layer_norm, rms_norm, softmax, swiglu

    if case.op == "rope":
        return liger_rope(False, case)
    add_norm = fused_add_rms_norm.fused_add_rms_norm_forward
    functions: dict[str, Callable[..., Any]] = {
        "rmsnorm": lambda *inputs: rms_norm.rms_norm_forward(*inputs, EPS, 0.0, "llama", None)[0],
        "add_rmsnorm": lambda *inputs: add_norm(*inputs, EPS, 0.0, "llama")[:2],
        "layernorm": lambda *inputs: layer_norm.layer_norm_forward(*inputs, EPS)[0],
        "silu_mul": lambda *inputs: swiglu.swiglu_forward(*inputs)[2],
        "softmax": lambda *inputs: softmax._softmax_forward(*inputs)[0],
    }
    return allocating(functions[case.op])


def flashinfer(chained: bool, case: Case) -> list[Form]:
    """Each input is first put in the layout and type that FlashInfer takes."""
    os.environ.setdefault("TVM_FFI_DISABLE_TORCH_C_DLPACK", "1")  # a slow build, for host time only
    import flashinfer as library

    if chained and case.op in ("layernorm", "rope"):
        return []

    def in_place(call: Callable[[], None], outputs: Tensors) -> Tensors:
        call()
        return outputs

    def form(inputs: Tensors) -> Launch:
        x = inputs[0]
        if case.op == "add_rmsnorm":
            call = partial(library.fused_add_rmsnorm, *inputs, EPS, enable_pdl=chained)
            return partial(in_place, call, inputs[:2])
        if case.op == "rope":
            q, k, positions, *tables = inputs
            rope = library.apply_rope_with_cos_sin_cache_inplace
            flat, table = (q.flatten(1), k.flatten(1)), torch.cat(tables, -1)
            call = partial(rope, positions, *flat, case.width, table, case.style == "neox")
            return partial(in_place, call, (q, k))
        if case.op == "rmsnorm":
            call = partial(library.rmsnorm, *inputs, EPS, enable_pdl=chained)
        elif case.op == "layernorm":
            call = partial(library.norm.layernorm, x, inputs[1].float(), inputs[2].float(), EPS)
        elif case.op == "silu_mul":
            call = partial(library.silu_and_mul, torch.cat(inputs, -1), enable_pdl=chained)
        else:
            call = partial(library.sampling.softmax, x.float(), enable_pdl=chained)
        return lambda: (call(),)

    return [form]


def helion(case: Case) -> list[Form]:
    """Helion's own tuning takes minutes for a shape, so it runs only if the environment asks."""
    if case.op == "rope":
        return []
    os.environ.setdefault("HELION_AUTOTUNE_EFFORT", "none")
    import helion_kernels

    kernel = getattr(helion_kernels, case.op)
    return allocating(lambda *inputs: kernel(*inputs, *eps_of(case).values()))


# A name that ends in +chain uses dependent launch.
CONTENDERS: dict[str, Contender] = {
    "copy": copy,
    "ako": partial(ako_winner, False),
    "ako+chain": partial(ako_winner, True),
    "eager": eager,
    "compile": compiled,
    "triton": partial(triton, False),
    "triton+chain": partial(triton, True),
    "liger": liger,
    "liger-gathered": partial(liger_rope, True),
    "flashinfer": partial(flashinfer, False),
    "flashinfer+chain": partial(flashinfer, True),
    "helion": helion,
}
