"""Build each `graphrec_ext/NAME.pyx` with its kernel `kernels/NAME.c`, compiled once per SIMD level."""

import os
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

EXT = Path("graphrec_ext")
KERNELS = EXT / "kernels"
GENERATED = Path("build/generated")
LEVELS = 3  # see kernels/levels.h
FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast"]


def per_level(kernel: Path) -> list[str]:
    """Write a two-line source for each level, so that one kernel gives one object file per level."""
    GENERATED.mkdir(parents=True, exist_ok=True)
    sources = [GENERATED / f"{kernel.stem}_level{level}.c" for level in range(LEVELS)]
    for level, source in enumerate(sources):
        if not source.exists():
            source.write_text(f'#define GR_LEVEL {level}\n#include "{kernel.name}"\n#include "simd_end.h"\n')
    return list(map(str, sources))


def extension(module: Path) -> Extension:
    kernel = KERNELS / f"{module.stem}.c"
    kernels = [kernel] if kernel.exists() else []
    included = [
        KERNELS / name for each in kernels for name in re.findall(r'#include "(\w+\.c)"', each.read_text())
    ]
    return Extension(
        f"graphrec_ext.{module.stem}",
        [str(module), *(source for each in kernels for source in per_level(each))],
        include_dirs=[str(KERNELS)],
        depends=[str(path) for path in (*kernels, *included, *KERNELS.glob("*.h"))],
        extra_compile_args=FLAGS,
    )


setup(
    packages=[
        *find_packages(include=["graphrec", "graphrec.*"]),
        "graphrec_ext",
        "graphrec_plugins",
        *(f"graphrec_plugins.{name}" for name in find_packages("plugins")),
    ],
    package_dir={"graphrec_plugins": "plugins"},
    package_data={"": ["py.typed", "*.pyi", "*.html", "*.npz"]},
    include_package_data=False,
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [extension(module) for module in sorted(EXT.glob("*.pyx"))],
        build_dir=str(GENERATED),
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
