"""Imports from a Go fs.FS, which is an entry of sys.path."""

import linecache
import marshal
import os
import sys
from importlib.machinery import ModuleSpec, NamespaceLoader, SourceFileLoader

import pyhost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, ModuleType
    from typing import Any

# No file on disk can have a name below this one.
ROOT = "/dev/null/fs"

go: "dict[str, Any]" = {}


def inside(path: object) -> bool:
    return isinstance(path, str) and (path + "/").startswith(ROOT + "/")


def name_in_fs(path: str) -> str:
    if not inside(normal := os.path.normpath(path)):
        raise FileNotFoundError(f"{path!r} is outside the interpreter's FS")
    return normal[len(ROOT) + 1 :] or "."


def read(path: str) -> bytes:
    data: bytes = go["read"](name_in_fs(path))
    return data


def entries(path: str) -> dict[str, bool]:
    """Say of each entry whether it is a directory."""
    listing: dict[str, bool] = go["list"](name_in_fs(path))
    return listing


def is_directory(path: str) -> bool | None:
    """Return None if nothing is there."""
    try:
        return bool(go["is_directory"](name_in_fs(path)))
    except OSError:
        return None


class Source(str):
    def splitlines(self, keepends: bool = False) -> list[str]:
        # linecache would count a form feed or U+2028 as a line, which the compiler does not.
        return self.removesuffix("\n").split("\n")


class Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return read(path)

    def get_code(self, fullname: str | None) -> "CodeType":
        # Warnings ask linecache by file name alone.
        linecache.cache[self.path] = (lambda: Source(self.get_source(self.name)),)
        data, key = go["load"](name_in_fs(self.path))
        code: CodeType
        if key is None:
            code = marshal.loads(data)
        else:
            code = self.source_to_code(data, self.path)
            go["store"](key, marshal.dumps(code))
        return code

    def get_resource_reader(self, name: object = None) -> "Any":
        return pyhost._resources.Reader([os.path.dirname(self.path)])


class ExtensionLoader(Loader):
    def create_module(self, spec: ModuleSpec) -> "ModuleType":
        raise ImportError(
            f"{name_in_fs(self.path)} is a C extension, which cannot be loaded from"
            " InterpreterConfig.FS; install its package in the Python environment",
            name=self.name,
            path=self.path,
        )


disk_namespace_reader = NamespaceLoader.get_resource_reader


def namespace_reader(loader: "Any", module: "Any") -> "Any":
    """Stands in for the standard one, which knows only directories on disk and zip files."""
    if any(map(inside, loader._path)):
        return pyhost._resources.Reader(list(loader._path))
    return disk_namespace_reader(loader, module)


class Listing:
    """A directory's subdirectories and modules, as paths by name."""

    def __init__(self, path: str) -> None:
        self.directories: dict[str, str] = {}
        self.modules: dict[str, str] = {}
        try:
            found = entries(path)
        except FileNotFoundError:
            return
        for name, is_directory in found.items():
            stem, _, suffix = name.partition(".")
            if is_directory:
                self.directories[name] = f"{path}/{name}"
            elif suffix == "py":  # it wins, since packages that are compiled for speed ship both
                self.modules[stem] = f"{path}/{name}"
            elif name.endswith((".so", ".pyd")):
                self.modules.setdefault(stem, f"{path}/{name}")


class Finder:
    """Finds the modules in one directory."""

    def __init__(self, path: str) -> None:
        if not inside(path):
            raise ImportError("not in the interpreter's FS", path=path)
        self.path = os.path.normpath(path)
        self.listings: dict[str, Listing] = {}

    def invalidate_caches(self) -> None:
        self.listings.clear()

    def listing(self, directory: str) -> Listing:
        found = self.listings.get(directory)
        return found or self.listings.setdefault(directory, Listing(directory))

    def find_spec(self, fullname: str, target: object = None) -> ModuleSpec | None:
        stem, here = fullname.rpartition(".")[2], self.listing(self.path)
        directory = here.directories.get(stem)
        init = directory and self.listing(directory).modules.get("__init__")
        if file := init or here.modules.get(stem):
            loader = Loader if file.endswith(".py") else ExtensionLoader
            spec = ModuleSpec(fullname, loader(fullname, file), origin=file)
            spec.has_location = True
            spec.submodule_search_locations = [directory] if directory and init else None
            return spec
        return self.namespace_portion(fullname, directory) if directory else None

    def namespace_portion(self, fullname: str, directory: str) -> ModuleSpec:
        if self.listing(directory).modules and go["lacks_underscores"]("."):
            import warnings

            warnings.warn(
                f"{name_in_fs(directory)} has no __init__.py: //go:embed leaves out names that"
                " begin with _ unless its pattern begins with all:",
                RuntimeWarning,
                skip_file_prefixes=("<pyhost ",),
            )
        NamespaceLoader.get_resource_reader = namespace_reader  # type: ignore[method-assign,assignment]
        spec = ModuleSpec(fullname, None)
        spec.submodule_search_locations = [directory]
        return spec

    def iter_modules(self, prefix: str = "") -> "Iterator[tuple[str, bool]]":
        """For pkgutil, which leaves out namespace packages."""
        here = self.listing(self.path)
        found = dict.fromkeys(here.modules.keys() - {"", "__init__"}, False)
        for name, directory in here.directories.items():
            if "." not in name and "__init__" in self.listing(directory).modules:
                found[name] = True
        return ((prefix + name, found[name]) for name in sorted(found))


class Distributions:
    """For importlib.metadata, which asks sys.meta_path."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        return None

    @staticmethod
    def find_distributions(context: "Any") -> "Any":
        return pyhost._resources.distributions(context.name, filter(inside, context.path))


def attach(functions: "dict[str, Any]") -> None:
    go.update(functions)
    entries(ROOT)  # an FS that cannot be read is reported now
    sys.path_hooks.insert(0, Finder)
    sys.meta_path.insert(0, Distributions)
    sys.path.insert(0, ROOT)


def detach() -> None:
    """Forget the FS and its modules, whose names the next one may have too."""
    stale = []
    for name, module in list(sys.modules.items()):
        try:
            spec = object.__getattribute__(module, "__spec__")  # getattr would load a lazy module
        except AttributeError:
            continue
        if spec and any(map(inside, [spec.origin, *(spec.submodule_search_locations or ())])):
            stale.append(name)
    for name in stale:
        del sys.modules[name]
    for cache in sys.path_importer_cache, linecache.cache:
        for path in list(filter(inside, cache)):
            del cache[path]
    sys.path[:] = [path for path in sys.path if not inside(path)]
    sys.path_hooks[:] = [hook for hook in sys.path_hooks if hook is not Finder]
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not Distributions]
