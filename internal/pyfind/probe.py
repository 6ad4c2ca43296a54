"""Describe this CPython as NUL-terminated key=value fields.

Every start waits for this, so it imports as little as it can.
"""

import os
import sys


def library_in(directories: list[str]) -> str:
    """Return the first shared libpython in directories, or an empty string.

    The names are not taken from sysconfig, which on conda gives the static
    library even when the shared one is installed.
    """
    stem = f"libpython{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
    for directory in directories:
        for suffix in (".so.1.0", ".so", ".dylib"):
            path = os.path.join(directory, stem + suffix)
            if os.path.isfile(path):
                return path
    return ""


def find_library() -> str:
    """Return the path of the shared libpython, or an empty string."""
    prefix = sys.base_exec_prefix

    # A macOS framework is NAME.framework/Versions/X.Y, with the library at NAME.
    bundle = os.path.basename(os.path.dirname(os.path.dirname(prefix)))
    framework = os.path.join(prefix, bundle.removesuffix(".framework"))
    if bundle.endswith(".framework") and os.path.isfile(framework):
        return framework

    # The prefix comes first: a relocated build's sysconfig describes the
    # machine that built it.
    multiarch = os.path.join("lib", getattr(sys.implementation, "_multiarch", ""))
    libdirs = [os.path.join(prefix, d) for d in (sys.platlibdir, multiarch, "lib")]
    if library := library_in(libdirs):
        return library

    # Only a custom --libdir needs sysconfig, which doubles the probe's time.
    import sysconfig

    libdir = sysconfig.get_config_var("LIBDIR")
    return library_in([libdir]) if libdir else ""


def report(key: str, value: str) -> None:
    """Write a field as bytes, so that any file name survives any locale."""
    sys.stdout.buffer.write(os.fsencode(f"{key}={value}\0"))


def report_path(key: str, path: str) -> None:
    """Write an absolute path, leaving symbolic links as they are."""
    report(key, path and os.path.abspath(path))


report("abiflags", sys.abiflags)
report_path("executable", sys.executable)
report_path("prefix", sys.prefix)
report_path("base_prefix", sys.base_prefix)
report_path("library", find_library())
