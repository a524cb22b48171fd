"""The process that runs reference functions. It answers each line of JSON with one.

Usage: serve.py cpu|cuda[:N]. check/function.h describes requests and answers.
"""

import hashlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

Json = dict[str, Any]
BAD_INPUT, UNAVAILABLE, NO_MEMORY = 2, 3, 4
MEMORY_BYTES = 1 << 30  # of answers kept, since candidates are tried on the same inputs
MESSAGE_LENGTH = 1400


def failure(status: int, message: str) -> Json:
    message = message.encode(errors="replace").decode().replace("\0", " ")
    return {"error": {"status": status, "message": message}}


def describe(error: BaseException, path: str) -> str:
    """The traceback, with the user's frames alone if there are any."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == path]
    stack = "".join(traceback.format_list(own))[-MESSAGE_LENGTH // 2 :]
    cause = "".join(traceback.format_exception_only(error))[: MESSAGE_LENGTH // 2]
    return f"Traceback (most recent call last):\n{stack}{cause}".rstrip()


class Server:
    def __init__(self, device_name: str) -> None:
        import safetensors.torch  # noqa: F401
        import torch

        on_gpu = device_name != "cpu" and torch.cuda.is_available()
        self.device = torch.device(device_name if on_gpu else "cpu")
        if on_gpu:
            torch.cuda.set_device(self.device.index or 0)
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cudnn.allow_tf32 = False
        self.threads = torch.get_num_threads()
        self.known: dict[bytes, tuple[Json, bytes]] = {}

    def _solve(self, request: Json, inputs: str) -> tuple[Json, bytes]:
        import safetensors.torch
        import torch
        from solve import Problem

        # On small tensors, threads only wait for each other and for the compilers.
        torch.set_num_threads(self.threads if os.path.getsize(inputs) > 1 << 22 else 1)
        problem = Problem(request, safetensors.torch.load_file(inputs), self.device)
        expected = safetensors.torch.save(problem.expectations(request["runs"]))
        answer = {"selects": problem.selects, "torch": str(torch.__version__)}
        if request["timed"]:
            answer["time_us"] = problem.time_us()
        return answer, expected

    def _recall(self, request: Json, inputs: str) -> tuple[Json, bytes]:
        if os.path.getsize(inputs) > MEMORY_BYTES // 64:
            return self._solve(request, inputs)
        key = hashlib.sha256(json.dumps(request).encode() + Path(inputs).read_bytes()).digest()
        solution = self.known.pop(key) if key in self.known else self._solve(request, inputs)
        self.known[key] = solution
        while sum(len(expected) for _, expected in self.known.values()) > MEMORY_BYTES:
            del self.known[next(iter(self.known))]
        return solution

    def answer(self, request: Json) -> Json:
        import torch
        from solve import Refusal

        inputs, outputs = request.pop("inputs_file"), request.pop("expected_file")
        try:
            answer, expected = self._recall(request, inputs)
            Path(outputs).write_bytes(expected)
        except Refusal as error:
            return failure(BAD_INPUT, str(error))
        except (torch.cuda.OutOfMemoryError, MemoryError):
            return failure(NO_MEMORY, "PyTorch is out of memory; it holds each result in fp64 too")
        except (Exception, SystemExit) as error:
            status = UNAVAILABLE if isinstance(error, ModuleNotFoundError) else BAD_INPUT
            return failure(status, describe(error, request["reference"]["path"]))
        if self.device.type == "cuda" and torch.cuda.memory_reserved() > MEMORY_BYTES:
            torch.cuda.empty_cache()
        return answer


def main() -> None:
    # What the function prints goes to stderr, and it has nothing to read.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        answer = Server(sys.argv[1]).answer
    except ImportError as error:
        refusal = failure(
            UNAVAILABLE,
            f"{sys.executable} cannot run it ({error}). Run 'pip install torch safetensors numpy', "
            "or set AKO_PYTHON to a Python that has them",
        )
        answer = lambda request: refusal  # noqa: E731
    for line in requests:
        reply = answer(json.loads(line))
        sys.stdout.flush()
        print(json.dumps(reply), file=answers, flush=True)


if __name__ == "__main__":
    main()
