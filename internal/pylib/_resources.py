"""A Go fs.FS for importlib.resources and importlib.metadata."""

import io
import os
import pathlib
import re
from collections.abc import Iterable, Iterator
from importlib.resources.abc import Traversable, TraversableResources
from importlib.resources.readers import MultiplexedPath
from typing import Any

import pyhost

fs = pyhost._importer


class Resource(Traversable):
    def __init__(self, path: str) -> None:
        self.path = os.path.normpath(path)

    def __str__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"Resource({self.path!r})"

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def parent(self) -> "Resource":
        return Resource(os.path.dirname(self.path))

    def joinpath(self, *descendants: str | os.PathLike[str]) -> "Resource":
        return Resource(os.path.join(self.path, *descendants))

    def iterdir(self) -> Iterator["Resource"]:
        return map(self.joinpath, fs.entries(self.path))

    def is_dir(self) -> bool:
        return fs.is_directory(self.path) is True

    def is_file(self) -> bool:
        return fs.is_directory(self.path) is False

    def exists(self) -> bool:
        return fs.is_directory(self.path) is not None

    def open(self, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if mode not in ("r", "rt", "rb"):
            raise ValueError(f"invalid mode {mode!r}: the interpreter's FS is read-only")
        if self.is_dir():
            raise IsADirectoryError(f"{self.path!r} is a directory")
        data = io.BytesIO(fs.read(self.path))
        return data if mode == "rb" else io.TextIOWrapper(data, *args, **kwargs)

    def read_bytes(self) -> bytes:
        return bytes(self.open("rb").read())

    def read_text(self, encoding: str | None = None, errors: str | None = None) -> str:
        return str(self.open("r", encoding, errors).read())


class Reader(TraversableResources):
    def __init__(self, directories: list[str]) -> None:
        self.directories = directories

    def files(self) -> Traversable:
        found: list[Any] = [
            (Resource if fs.inside(d) else pathlib.Path)(d) for d in self.directories
        ]
        return found[0] if len(found) == 1 else MultiplexedPath(*found)


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def distributions(name: str | None, directories: Iterable[str]) -> Iterator[object]:
    from importlib.metadata import PathDistribution

    for directory in filter(Resource.is_dir, map(Resource, directories)):
        for entry in directory.iterdir():
            stem, suffix = os.path.splitext(entry.name)
            wanted = not name or normalize(name) == normalize(stem.partition("-")[0])
            if suffix == ".dist-info" and wanted:
                yield PathDistribution(entry)  # type: ignore[arg-type]
