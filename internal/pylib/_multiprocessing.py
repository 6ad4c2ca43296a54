"""Keeps multiprocessing from sending a new process what that cannot import.

The process would die of reading it, and a Pool would wait for the result for ever.
"""

import sys
from functools import cache, partial
from multiprocessing import context, process, reduction
from pickle import PicklingError, loads
from types import BuiltinFunctionType, FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def guard() -> None:
    reduction.ForkingPickler.reducer_override = refuse_what_is_only_here  # type: ignore[method-assign,assignment]


def refuse_what_is_only_here(pickler: object, value: object) -> object:
    if isinstance(value, (type, FunctionType, BuiltinFunctionType)):
        module = value.__module__
        if module == "multiprocessing.pool":  # at the latest for the first worker
            seal_tasks(sys.modules[module])
        elif is_only_here(module) and is_for_a_new_python():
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


@cache
def seal_tasks(pool: "Any") -> None:
    """Make reading a task part of running it, since a module on disk may need one that is not."""
    handle_tasks = pool.Pool._handle_tasks

    def handle_sealed(tasks: object, put: "Any", results: object, *rest: object) -> None:
        is_for_processes = hasattr(results, "_reader")
        handle_tasks(
            tasks, (lambda t: put(t and sealed(*t))) if is_for_processes else put, results, *rest
        )

    pool.Pool._handle_tasks = staticmethod(handle_sealed)


def sealed(job: int, index: int, function: "Any", args: "Any", keywords: "Any") -> object:
    call = RunWhenRead(partial(function, *args, **keywords))
    return job, index, loads, (bytes(reduction.ForkingPickler.dumps(call)),), {}


class RunWhenRead:
    def __init__(self, call: "partial[object]") -> None:
        self.call = call

    def __reduce__(self) -> "tuple[partial[object], tuple[()]]":
        return self.call, ()
