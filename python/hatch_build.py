"""The wheel holds what `make python` builds."""

import os
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jobs = f"--jobs={len(os.sched_getaffinity(0))}"
        command = ["make", "--silent", jobs, "python", "BUILD=build", f"PYTHON={sys.executable}"]
        if subprocess.run(command, cwd=self.root, check=False).returncode != 0:
            sys.exit("ako did not build; scripts/quickstart installs what it needs")
        platform = sysconfig.get_platform().replace("-", "_")
        build_data["force_include"] = {"build/python/ako": "ako"}
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{platform}"
