"""Compiles each module that has a .pxd file beside it."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKS_BOUNDS = bool(os.environ.get("POCKETRON_CHECK_BOUNDS"))
SHARED = "pocketron._cython"
# Every machine must get the same bits, so nothing may fuse or reorder arithmetic.
FLAGS = [os.environ.get("OPT", "-O2"), "-w", "-ftree-vectorize", "-fvect-cost-model=dynamic", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
DIRECTIVES = {
    "annotation_typing": False,  # annotations are for mypy; the C types are in the .pxd files
    "infer_types": True,
    "boundscheck": CHECKS_BOUNDS,
    "initializedcheck": CHECKS_BOUNDS,
    "nonecheck": CHECKS_BOUNDS,
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "binding": False,
    "auto_pickle": False,
    "show_performance_hints": False,
}

sources = [path.with_suffix(".py") for path in sorted(Path("service").rglob("*.pxd"))]
names = [".".join(path.with_suffix("").parts[1:]) for path in sources]
extensions = [Extension(name, [str(path)], extra_compile_args=FLAGS) for name, path in zip(names, sources)]
extensions.append(Extension(SHARED, ["build/_cython.c"], extra_compile_args=FLAGS))

setup(
    package_dir={"": "service"},
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        include_path=["service"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        annotate=bool(os.environ.get("ANNOTATE")),
        nthreads=int(os.environ.get("NTHREADS", 2)),
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
