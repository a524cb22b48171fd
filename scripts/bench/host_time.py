"""Host time of one RMSNorm call from Python: ako, Triton and F.rms_norm, taking turns.

It also times the parts that no binding can avoid: an allocation, and a call that needs none.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import ako
import torch
import triton
import triton.language as tl

ROWS, HIDDEN, EPS = 16, 4096, 1e-6
BATCH, ROUNDS = 100, 201


@triton.jit
def kernel(x: tl.tensor, w: tl.tensor, y: tl.tensor, eps: tl.tensor, WIDTH: tl.constexpr) -> None:
    column = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + column
    v = tl.load(x + at).to(tl.float32)
    tl.store(y + at, v * tl.rsqrt(tl.sum(v * v) / WIDTH + eps) * tl.load(w + column))


def with_triton(launcher: Any) -> Callable[..., torch.Tensor]:
    def call(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        launcher[(x.shape[0],)](x, w, y, EPS, WIDTH=x.shape[1])
        return y

    return call


def batch_us(call: Callable[..., torch.Tensor], x: torch.Tensor, w: torch.Tensor) -> float:
    """A batch starts on an idle stream and is too short to fill its queue."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(BATCH):
        call(x, w)
    return (time.perf_counter() - start) / BATCH * 1e6


def main() -> int:
    x = torch.randn(ROWS, HIDDEN, device="cuda", dtype=torch.bfloat16)
    w = torch.randn_like(x[0])
    configs = [triton.Config({}, num_warps=warps) for warps in (4, 8)]
    calls = {
        "ako": lambda x, w: ako.rmsnorm(x, w, eps=EPS),
        "F.rms_norm": lambda x, w: torch.nn.functional.rms_norm(x, (HIDDEN,), w, EPS),
        "Triton": with_triton(kernel),
        "Triton, autotuned": with_triton(triton.autotune(configs, key=["WIDTH"])(kernel)),
    }
    for call in calls.values():
        torch.testing.assert_close(call(x, w), calls["F.rms_norm"](x, w), rtol=0.02, atol=0.02)
    out = torch.empty_like(x)
    floors = {
        "ako with out=": lambda x, w: ako.rmsnorm(x, w, eps=EPS, out=out),
        "torch.empty_like": lambda x, w: torch.empty_like(x),
    }
    calls |= floors
    rounds = [[batch_us(call, x, w) for call in calls.values()] for _ in range(ROUNDS)]
    times = dict(zip(calls, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print(f"{torch.cuda.get_device_name()}, {ROWS} x {HIDDEN}, host microseconds per call")
    targets = {"F.rms_norm": 1.0, "Triton": 1 / 3, "Triton, autotuned": 1 / 3}
    for name in ("ako", *floors):
        print(f"{name:18} {times[name]:6.2f}")
    for name, target in targets.items():
        ratio = times["ako"] / times[name]
        verdict = "met" if ratio <= target else "MISSED"
        print(f"{name:18} {times[name]:6.2f}  ako takes {ratio:.2f} of it; {target:.2f} {verdict}")
    return any(times["ako"] > target * times[name] for name, target in targets.items())


if __name__ == "__main__":
    sys.exit(main())
