"""Prefill and decode times of a randomly initialised Llama, before and after ako.patch."""

import argparse
import copy
import statistics
import sys
import time
from typing import Any

import ako
import torch
import transformers

# Llama 3.2 1B.
CONFIG = {
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "tie_word_embeddings": True,
}


def generate(model: Any, tokens: torch.Tensor, steps: int) -> tuple[float, float, torch.Tensor]:
    """Milliseconds of the prefill and of a decoding step, and the logits of each."""

    def now_ms() -> float:
        if tokens.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() * 1e3

    start = now_ms()
    outputs = [model(tokens[:, :-steps], use_cache=True, logits_to_keep=1)]
    middle = now_ms()
    for token in tokens[:, -steps:].split(1, dim=1):
        outputs.append(model(token, past_key_values=outputs[-1].past_key_values))
    end = now_ms()
    return middle - start, (end - middle) / steps, torch.cat([o.logits for o in outputs]).float()


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"layers": 16, "prompt": 2048, "steps": 16, "rounds": 7}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    args = parser.parse_args()
    ako.configure(device=args.device)
    config = transformers.LlamaConfig(**CONFIG, num_hidden_layers=args.layers)
    with torch.device(args.device):
        before = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        tokens = torch.randint(config.vocab_size, (1, args.prompt + args.steps))
    after = copy.deepcopy(before)
    print(ako.patch(after))

    # Rounding is measured, as the distance of the unpatched model from itself in fp32.
    exact = generate(copy.deepcopy(before).float(), tokens, args.steps)[2]
    models = {"before": before, "after": after}
    errors = {
        n: (generate(m, tokens, args.steps)[2] - exact).norm() / exact.norm()
        for n, m in models.items()
    }
    rounds = [
        {n: generate(m, tokens, args.steps)[:2] for n, m in models.items()}
        for _ in range(args.rounds)
    ]
    print(f"{args.layers} layers, bf16, batch 1, eager, a prompt of {args.prompt} tokens")
    for name in models:
        prefill, decode = (statistics.median(r[name][i] for r in rounds) for i in (0, 1))
        print(
            f"{name:6}  prefill {prefill:7.2f} ms  decode {decode:6.2f} ms  "
            f"logits off fp32 by {errors[name]:.2%}"
        )
    return 0 if errors["after"] <= 1.5 * errors["before"] else 1


if __name__ == "__main__":
    sys.exit(main())
