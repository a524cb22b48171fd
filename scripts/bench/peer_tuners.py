"""Other tuners' speed on RMSNorm. Each returns the candidates that it tried and the seconds that
took, imports and the start of CUDA left out."""

import itertools
import os
import random
import time
from typing import Any

import numpy as np

EPS = 1e-6


def kernel_tuner(
    source: str, space: dict[str, list[int]], rows: int, hidden: int, seconds: float
) -> tuple[int, float]:
    """The same CUDA kernel, with each candidate's values checked, in random order."""
    from cuda.bindings import runtime
    from kernel_tuner import tune_kernel

    runtime.cudaFree(0)
    generator = np.random.default_rng()
    x, w = (generator.normal(size=shape).astype(np.float16) for shape in ((rows, hidden), hidden))
    wide = x.astype(np.float32)
    y = (wide / np.sqrt((wide * wide).mean(1, keepdims=True) + EPS) * w).astype(np.float16)
    sizes = [np.int64(hidden), np.int64(hidden), np.int32(rows), np.float32(EPS)]
    prelude = f"#include <cuda_fp16.h>\nusing T = __half;\nconstexpr int HIDDEN = {hidden};\n"
    start = time.perf_counter()
    results, _ = tune_kernel(
        "kernel",
        prelude + source,
        rows,
        [x, w, np.zeros_like(x), *sizes],
        space,
        grid_div_x=["GROUP"],
        block_size_names=["THREADS"],
        answer=[None, None, y, None, None, None, None],
        atol=0.05,
        lang="NVCUDA",
        compiler_options=[
            "--std=c++17",
            f"-I{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/include",
        ],
        strategy="random_sample",
        strategy_options={"max_fevals": 512, "time_limit": seconds},
        quiet=True,
    )
    return len(results), time.perf_counter() - start


def triton(rows: int, hidden: int, seconds: float) -> tuple[int, float]:
    """The same loops in Triton, over random batches of a space of 576. It checks no values."""
    import torch
    import triton as library
    from triton_kernels import looped_rmsnorm

    x, w = (torch.randn(*shape, device="cuda").half() for shape in ((rows, hidden), (hidden,)))
    y = torch.empty_like(x)
    blocks, powers = (128, 256, 512, 1024, 2048, 4096), (1, 2, 4, 8)
    space = [
        library.Config({"BLOCK": block, "UNROLL": unroll, "ROWS": count}, num_warps=warps)
        for block, unroll, count, warps in itertools.product(
            blocks, powers, powers, (*powers, 16, 32)
        )
    ]
    random.shuffle(space)

    def tune(configs: list[Any]) -> None:
        kernel = library.autotune(configs, key=[])(looped_rmsnorm)
        kernel[lambda config: (rows // config["ROWS"],)](x, w, y, EPS, hidden)
        torch.cuda.synchronize()

    tune(space[-2:])
    tried, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds and tried + 4 <= len(space) - 2:
        tune(space[tried : tried + 4])
        tried += 4
    return tried, time.perf_counter() - start
