"""Follows docs/tutorial.md: saves its files and runs its commands."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ako

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
PREFIX = Path(ako.__file__).parent / "_dist"


def without_a_gpu(text: str) -> str:
    text = re.sub(r"^( *).*(?:/\*|#) No GPU: ?(.*?)(?: ?\*/)?$", r"\1\2", text, flags=re.M)
    text = re.sub(r"^ako (check|tune) .*", r"\g<0> --device cpu", text, flags=re.M)
    return text.replace("#include <cuda_runtime.h>\n", "")


def test_the_tutorial_works(device: str, tmp_path: Path) -> None:
    text = PAGE.read_text() if device == "cuda" else without_a_gpu(PAGE.read_text())
    for name, content in re.findall(r" as `([\w.]+)`:\n\n```\w+\n(.*?)```", text, re.S):
        (tmp_path / name).write_text(content)
    commands = re.findall(r"```sh\n(.*?)```", text, re.S)
    has_torch = importlib.util.find_spec("torch") is not None
    prelude = f'python3() {{ "{sys.executable}" "$@"; }}\n'
    if not shutil.which("pkg-config"):
        flags = f"-I{PREFIX}/include -L{PREFIX}/lib -lako"
        answer = f"[[ $1 == --cflags ]] && echo {flags} || echo {PREFIX}/lib"
        prelude += f"pkg-config() {{ {answer}; }}\n"
    paths = {
        "PATH": f"{PREFIX}/bin:/usr/local/cuda/bin",
        "PKG_CONFIG_PATH": PREFIX / "lib" / "pkgconfig",
        "PYTHONPATH": PREFIX.parents[1],
    }
    paths = {name: f"{first}:{os.getenv(name, '')}".rstrip(":") for name, first in paths.items()}
    script = prelude + "".join(commands if has_torch else commands[:-1])
    result = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=os.environ | paths,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "y[0] = -511" in result.stdout
    assert ("Choice(id=" in result.stdout) == has_torch
