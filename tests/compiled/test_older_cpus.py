"""Forcing a level cannot show that a higher one's instructions never run. An emulated CPU can."""

import json
import os
import platform
import shutil
import subprocess
import sys

import pytest
from saved_models.regenerate import FOLDER, KINDS

from graphrec.config.presets import PRESETS

SCRIPT = """
import importlib, json, pkgutil
import graphrec_ext
from graphrec_ext import simd
from saved_models.regenerate import PRESETS, learn, queries

for module in pkgutil.iter_modules(graphrec_ext.__path__):
    importlib.import_module(f"graphrec_ext.{module.name}")
print(json.dumps([simd.level(), {preset: learn(preset).predict(queries()).tolist() for preset in PRESETS}]))
"""


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs QEMU")
@pytest.mark.parametrize(("cpu", "best"), [("Nehalem", "portable"), ("Haswell", "avx2")])
def test_every_preset_learns_and_answers_on_an_older_cpu(cpu, best):
    tuning = ("GRAPHREC_SIMD", "OPENBLAS_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    environment["NPY_DISABLE_CPU_FEATURES"] = "AVX2 X86_V3"  # NumPy's AVX2 sort crashes under QEMU 7.2
    command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=FOLDER.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert json.loads(done.stdout) == [best, {preset: list(KINDS) for preset in PRESETS}]
