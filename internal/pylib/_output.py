"""sys.stdout and sys.stderr for a Go io.Writer."""

import io
import sys
from _weakrefset import WeakSet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer
    from typing import Any


class Sink(io.BufferedIOBase):
    """Its write and flush are Go's own, so no bytecode runs, nor is cancelled, inside a print."""

    mode = "wb"

    def __init__(self, name: str) -> None:
        self.name = f"<{name}>"
        sinks[name].add(self)

    def connect(self, go: "dict[str, Any]") -> None:
        vars(self).update(go)

    def writable(self) -> bool:
        return True


class Binary(Sink):
    """A stream's buffer, which takes any bytes-like object."""

    def connect(self, go: "dict[str, Any]") -> None:
        vars(self).update(_write=go["write"], flush=go["flush"])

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
# Go finishes with a Writer when its functions are dropped, so they stay until the end.
connected: dict[str, object] = {}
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
