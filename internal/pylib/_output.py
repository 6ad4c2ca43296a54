"""sys.stdout and sys.stderr for a Go io.Writer."""

import _thread
import io
import os
import sys
from _weakrefset import WeakSet
from os import close, fstat  # these outlast the module os, for __del__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer
    from typing import Any


class Descriptor:
    """A stream's fileno, which is a pipe that Go makes when it is first asked for."""

    def __init__(self, of_process: int) -> None:
        self.of_process = self.number = of_process
        self.opening = _thread.RLock()
        self.path, self.inode = b"", -1

    def open(self, path: bytes | None) -> int:
        if not path:  # the main interpreter has outlived the Writer
            return self.of_process
        with self.opening:
            if path != self.path:
                number = os.open(path, os.O_WRONLY)
                os.unlink(path)
                if self.is_ours():  # C code may have kept the last holder's number
                    os.dup2(number, self.number, inheritable=False)
                    close(number)
                else:
                    self.number = number
                self.path, self.inode = path, fstat(self.number).st_ino
        return self.number

    def is_ours(self) -> bool:
        """The program may have closed the number, which could be the host's by now."""
        try:
            return fstat(self.number).st_ino == self.inode
        except OSError:
            return False

    def __del__(self) -> None:
        if self.is_ours():
            close(self.number)


class Sink(io.BufferedIOBase):
    """Its write and flush are Go's own, so no bytecode runs, nor is cancelled, inside a print."""

    mode = "wb"

    def __init__(self, name: str) -> None:
        self.name, self.descriptor = f"<{name}>", descriptors[name]
        sinks[name].add(self)

    def connect(self, go: "dict[str, Any]") -> None:
        vars(self).update(go)

    def fileno(self) -> int:
        try:
            return self.descriptor.open(vars(self)["pipe_path"]())
        except OSError as error:  # callers that can do without a descriptor expect this class
            raise io.UnsupportedOperation(f"{self.name} has no fileno: {error}") from error

    def writable(self) -> bool:
        return True


class Binary(Sink):
    """A stream's buffer, which takes any bytes-like object."""

    def connect(self, go: "dict[str, Any]") -> None:
        vars(self).update(_write=go["write"], flush=go["flush"], pipe_path=go["pipe_path"])

    def write(self, data: "Buffer", /) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        return int(vars(self)["_write"](data if type(data) is bytes else bytes(memoryview(data))))


class Text(io.TextIOWrapper):
    mode = "w"
    buffer: "Any" = None

    def reconfigure(self, **options: "Any") -> None:
        # A buffer here would be shared by the threads, and mix their lines.
        super().reconfigure(**options | {"line_buffering": False, "write_through": True})


sinks: dict[str, WeakSet[Sink]] = {"stdout": WeakSet(), "stderr": WeakSet()}
descriptors = {"stdout": Descriptor(1), "stderr": Descriptor(2)}
# Go finishes with a Writer when its functions are dropped, so they stay until the end.
connected: "dict[str, dict[str, Any]]" = {}
replaced: dict[str, object] = {}


def attach(name: str, go: "dict[str, Any]") -> None:
    errors = "backslashreplace" if name == "stderr" else "surrogateescape"
    stream = Text(Sink(name), "utf-8", errors, "\n", write_through=True)
    stream.buffer = Binary(name)
    connected[name] = go
    # Those of an earlier holder too, which a logging handler may have kept.
    for sink in sinks[name]:
        sink.connect(go)
    for attribute in name, f"__{name}__":
        replaced.setdefault(attribute, getattr(sys, attribute))
        setattr(sys, attribute, stream)


def detach() -> None:
    vars(sys).update(replaced)
    replaced.clear()


# A fork has no Go in it, so its streams write to their descriptors.
for_fork: dict[str, int] = {}


def before_fork() -> None:
    for name, go in connected.items():
        try:
            for_fork[name] = descriptors[name].open(go["pipe_path"]())
        except OSError:
            for_fork[name] = descriptors[name].of_process


def after_fork() -> None:
    for name, number in for_fork.items():
        # It is never closed, and holds text only until the end of the line.
        file = open(number, "w", 1, "latin-1", newline="", closefd=False)  # noqa: SIM115
        stand_ins = {
            "write": lambda data, write=file.write: write(data.decode("latin-1")),
            "flush": file.flush,
            "pipe_path": lambda: None,
        }
        descriptors[name].of_process = number
        connected[name].update(stand_ins)
        for sink in sinks[name]:
            sink.connect(stand_ins)


os.register_at_fork(before=before_fork, after_in_child=after_fork)
