"""Python's side of Go's modules, iterators and coroutine functions, and of streams."""

import sys

import pyhost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

Generic = classmethod(type(list[int]))  # type: Any


class GoModules:
    """Imports Go's modules. Last in sys.meta_path, it makes the packages that they lack."""

    def __init__(self, modules: "dict[str, dict[str, object]]") -> None:
        self.modules = modules

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name not in self.modules:
            return None
        package = any(other.startswith(name + ".") for other in go_modules.modules)
        spec: ModuleSpec = sys.modules["_frozen_importlib"].ModuleSpec(
            name, self, origin="Go", is_package=package
        )
        return spec

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        vars(module).update(self.modules[module.__name__])


go_modules, packages = GoModules({}), GoModules({})


def install(name: str, doc: str, members: "dict[str, Any]") -> None:
    if not go_modules.modules:
        sys.meta_path[:] = [go_modules, *sys.meta_path, packages]
    for member in members.values():
        if type(member) in (type(len), type(install)):
            member.__module__ = name
    go_modules.modules[name] = members | {"__doc__": doc or None}
    parent, _, last = name.rpartition(".")
    if sys.modules.pop(name, None) and parent in sys.modules:  # an earlier holder's
        vars(sys.modules[parent]).pop(last, None)
    while name := name.rpartition(".")[0]:
        packages.modules[name] = {}


def awaitable(prepare: "Callable[..., Any]") -> "Callable[..., Awaitable[Any]]":
    async def function(*args: object, **kwargs: object) -> "Any":
        return await pyhost._aio.run(prepare(*args, **kwargs))

    function.__name__ = function.__qualname__ = prepare.__name__
    return function


class Iterator:
    """A Go iterator or channel."""

    __module__ = "pyhost"
    __class_getitem__ = Generic

    def __init__(
        self,
        take: "Callable[[], list[object]]",
        ready: "Callable[[], Awaitable[None]]",
        close: "Callable[[], None]",
    ) -> None:
        self._take, self._ready, self.close = take, ready, close

    def __iter__(self) -> "Iterator":
        return self

    def __next__(self) -> object:
        for item in self._take():
            return item
        raise StopIteration

    def __aiter__(self) -> "Iterator":
        return self

    async def __anext__(self) -> object:
        if not hasattr(self, "_turn"):
            self._turn = pyhost._aio.asyncio.Lock()
        async with self._turn:  # or another task could take the item, and block the loop
            await self._ready()
            for item in self._take():
                return item
        raise StopAsyncIteration


class Stream:
    """Gives Go one item at a time, as a list that is empty at the end."""

    def __init__(self, source: "Any") -> None:
        import contextvars

        self.asynchronous = hasattr(source, "__aiter__") and not hasattr(source, "__iter__")
        self.items: Any = aiter(source) if self.asynchronous else iter(source)
        # Its own, since other calls run between its steps.
        self.context = contextvars.copy_context()

    def step(self) -> object:
        if self.asynchronous:
            return pyhost._aio.within(self.context, self.step_later)
        item = self.context.run(next, self.items, self)
        return [] if item is self else [item]

    async def step_later(self) -> list[object]:
        item = await anext(self.items, self)
        return [] if item is self else [item]

    def close(self) -> object:
        """Close a generator. The loop that broke out cannot be given a failure, so print it."""
        if hasattr(self.items, "athrow"):
            return pyhost._aio.within(self.context, self.close_later)
        try:
            if hasattr(self.items, "throw"):
                self.context.run(self.items.close)
        except Exception:
            sys.excepthook(*sys.exc_info())
        return None

    async def close_later(self) -> None:
        try:
            await self.items.aclose()
        except Exception:
            sys.excepthook(*sys.exc_info())
