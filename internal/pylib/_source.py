"""Loads the Python side of pyhost's own tools, and leaves __main__ and sys.path alone."""

import sys


def install(name: str, source: str) -> None:
    """Make source the module _pyhost_<name>."""
    module = type(sys)(f"_pyhost_{name}")
    sys.modules[module.__name__] = module
    exec(compile(source, f"<pyhost {name}>", "exec"), vars(module))
