"""Compiles each module that has a .pxd file beside it. The rest is in pyproject.toml."""

import os
import shlex
import subprocess
import zlib
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from tempfile import TemporaryDirectory

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

CHECKS_BOUNDS = os.environ.get("POCKETRON_CHECK_BOUNDS", "0") not in ("", "0")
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
    "autotestdict": False,  # pytest finds the doctests without it, and with it runs them twice
    "show_performance_hints": False,
}
FLAGS = ["-O2", "-g0", "-w", "-fwrapv", "-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math"]
# clang vectorizes and inlines as readily, and does not know these.
GCC_FLAGS = ["-fvect-cost-model=dynamic", "--param=max-inline-insns-single=250", "-fno-plt"]
# Every machine must get the same bits, so no multiplication may fuse with an addition.
LAST_FLAGS = [*shlex.split(os.environ.get("CFLAGS", "")), "-ffp-contract=off"]
SHARED = "pocketron._cython"  # Cython's own support code, compiled once for all modules
OPTIONS = Path("build/options.txt")
NO_COMPILER = (
    "Building Pocketron needs a C compiler and Python's headers, and one of them is missing. "
    "On Debian or Ubuntu, run `apt install gcc libc6-dev python3-dev`; "
    "on macOS, `xcode-select --install`."
)


class Build(build_ext):
    """Makes the C only when it compiles, so that metadata and an sdist need no compiler."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        if self.inplace:  # pip would use a temporary folder, and so compile everything each time
            self.build_lib = "build/inplace"

    def has_compiler_and_headers(self):
        with TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("#include <Python.h>\n")
            try:
                self.compiler.compile([str(source)], folder)
            except (CompileError, PlatformError):
                return False
        return True

    def is_gcc(self):
        if self.compiler.compiler_type == "msvc":
            return False
        macros = subprocess.check_output([*self.compiler.compiler_so, "-dM", "-E", "-"], input=b"")
        return b"__clang__" not in macros

    def build_extensions(self):
        if not self.has_compiler_and_headers():
            raise PlatformError(NO_COMPILER)
        # Timestamps do not show a change of options. So each set of directives has its own C,
        # and every module depends on a file that is rewritten when an option changes.
        folder = f"build/c-{zlib.crc32(repr(DIRECTIVES).encode()):08x}"
        flags = [*FLAGS, *(GCC_FLAGS if self.is_gcc() else []), *LAST_FLAGS]
        translated = cythonize(
            self.extensions,
            build_dir=folder,
            include_path=["service"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED,
            nthreads=self.parallel,
        )
        options = repr([folder, os.environ.get("CC"), flags])
        if not OPTIONS.exists() or OPTIONS.read_text() != options:
            OPTIONS.write_text(options)
        sources = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
            extension.depends = [str(OPTIONS)]
            extension.extra_compile_args = flags
        super().build_extensions()

    def copy_extensions_to_source(self):
        # What is left of a module that is no longer compiled would be imported before its source.
        for path in Path("service").rglob(f"*{EXTENSION_SUFFIXES[0]}"):
            if module_name(path) not in self.ext_map:
                path.unlink()
        super().copy_extensions_to_source()


def module_name(path):
    return ".".join([*path.parent.parts[1:], path.name.partition(".")[0]])


if __name__ == "__main__":  # where Cython's workers are spawned, they import this file
    extensions = [
        Extension(module_name(path), [path.with_suffix(".py").as_posix()])
        for path in sorted(Path("service").rglob("*.pxd"))
    ]
    setup(
        ext_modules=[Extension(SHARED, ["_cython.c"]), *extensions], cmdclass={"build_ext": Build}
    )
