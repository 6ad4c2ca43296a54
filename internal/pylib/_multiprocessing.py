"""Keeps multiprocessing from sending a new process what that cannot import.

The process would die of reading it, and a Pool would wait for the result for ever.
"""

import sys
from multiprocessing import context, process, reduction
from pickle import PicklingError
from types import BuiltinFunctionType, FunctionType


def guard() -> None:
    reduction.ForkingPickler.reducer_override = refuse_what_is_only_here  # type: ignore[method-assign,assignment]


def refuse_what_is_only_here(pickler: object, value: object) -> object:
    if isinstance(value, (type, FunctionType, BuiltinFunctionType)):
        module = value.__module__
        if is_only_here(module) and is_for_a_new_python():
            raise PicklingError(
                f"a process that multiprocessing starts cannot import {module}.{value.__name__}"
                f", since {module} is not a file on disk; move it to a module that is, or use"
                " threads or a pyhost.Pool"
            )
    return NotImplemented


def is_only_here(name: str) -> bool:
    module = sys.modules.get(name)
    spec = getattr(module, "__spec__", None)
    if spec is None:
        return name in ("__main__", "pyhost") and not hasattr(module, "__file__")
    return type(spec.loader).__module__.startswith("pyhost.")


def is_for_a_new_python() -> bool:
    """A pickler is not told who will read it. A fork has all that its parent had."""
    if context.get_spawning_popen():
        return True
    children = list(vars(process)["_children"])
    methods = {child._popen.method for child in children if child._popen}
    return bool(methods) and "fork" not in methods
