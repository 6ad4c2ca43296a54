"""Describes exceptions for Go. Loaded with an interpreter's first exception."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any

MAX_CHAIN = 64
MAX_STACKS = 128
MAX_STACK_KEPT = 64

Frame = tuple[str, int, str]
# Type, message, traceback, frames, exit code, index of cause, index of context, import.
Description = tuple[str, str, str, list[Frame], int, int, int, str]


def describe(
    exception: BaseException, kept: dict[str, bytes], passing: dict[str, bytes]
) -> tuple[list[Description], list[BaseException]]:
    """Return the chain described, and as it is. Links point forwards, or are 0."""
    import linecache
    import traceback

    for file, source in (kept | passing).items():
        # Without a modification time, linecache never checks or drops an entry.
        linecache.cache[file] = (len(source), None, source_lines(source), file)
    try:
        text = format_exception(exception, passing)
    finally:
        for file in passing:
            linecache.cache.pop(file, None)

    chain = [exception]

    def link(origin: int, target: BaseException | None) -> int:
        for index, seen in enumerate(chain):
            if seen is target:
                return index if index > origin else 0
        if target is None or len(chain) == MAX_CHAIN:
            return 0
        chain.append(target)
        return len(chain) - 1

    described = [
        (
            encodable(type_name(type(member))),
            encodable(message(member)),
            encodable(text) if index == 0 else "",
            [
                (encodable(f.f_code.co_filename), line or 0, encodable(f.f_code.co_qualname))
                for f, line in traceback.walk_tb(member.__traceback__)
            ],
            exit_code(member),
            link(index, member.__cause__),
            link(index, member.__context__),
            encodable(importing(member)),
        )
        for index, member in enumerate(chain)
    ]
    return described, chain


class Stack(list[str]):
    """Stands for a StackSummary that is formatted already."""

    def format(self, **options: object) -> list[str]:
        return self


# Formatting a stack parses each of its lines, and a service fails in the same few places.
# Code goes by identity, and is kept for that: equal code may have other source, or no hash.
stacks: "dict[object, tuple[Stack, list[CodeType]]]" = {}


def stack_of(first: "TracebackType | None", passing: dict[str, bytes]) -> Stack:
    import traceback

    codes, places, entry = [], [], first
    while entry:
        codes.append(entry.tb_frame.f_code)
        places.append((id(codes[-1]), entry.tb_lasti, entry.tb_lineno))
        entry = entry.tb_next
    if len(places) > MAX_STACK_KEPT or any(code.co_filename in passing for code in codes):
        return Stack(traceback.format_tb(first))
    key = (getattr(sys, "tracebacklimit", None), *places)
    if (known := stacks.get(key)) is None:
        if len(stacks) >= MAX_STACKS:
            stacks.clear()
        known = stacks[key] = Stack(traceback.format_tb(first)), codes
    return known[0]


def format_exception(exception: BaseException, passing: dict[str, bytes]) -> str:
    import traceback

    whole = traceback.TracebackException.from_exception(exception, limit=0, compact=True)
    left: list[tuple[Any, Any]] = [(whole, exception)]
    for part, original in left:
        if part is not None:
            part.stack = stack_of(original.__traceback__, passing)
            left += [(part.__cause__, original.__cause__), (part.__context__, original.__context__)]
            if part.exceptions:
                left += zip(part.exceptions, original.exceptions, strict=False)
    return "".join(whole.format())


def source_lines(source: bytes) -> list[str]:
    import io
    import tokenize

    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    except SyntaxError:  # the very error that is being described
        return []
    return io.TextIOWrapper(io.BytesIO(source), encoding, "replace").readlines()


def type_name(cls: type) -> str:
    if cls.__module__ in ("builtins", "__main__"):
        return cls.__qualname__
    return f"{cls.__module__}.{cls.__qualname__}"


def message(exception: BaseException) -> str:
    try:
        return str(exception)
    except Exception:
        return "<exception str() failed>"


def importing(exception: BaseException) -> str:
    """Return the module that was being imported, or its package. Few extensions say."""
    if type(exception) is not ImportError:
        return ""
    if isinstance(exception.name, str):
        return exception.name
    last = exception.__traceback__
    if last is None:
        return ""
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    if frame.f_code.co_name == "_call_with_frames_removed":  # importlib's, given a spec or a module
        subject = frame.f_locals.get("args", [None])[0]
        return str(getattr(subject, "__name__", None) or getattr(subject, "name", ""))
    import dis

    # An import statement leaves no frames of importlib. It loads a level and a list first.
    steps = [
        step
        for step in dis.get_instructions(frame.f_code)
        if step.offset <= last.tb_lasti and step.opname != "EXTENDED_ARG"
    ]
    if len(steps) >= 3 and steps[-1].opname == "IMPORT_NAME":
        return str(frame.f_globals.get("__package__") if steps[-3].argval else steps[-1].argval)
    return ""


def exit_code(exception: BaseException) -> int:
    """Return the status with which Python would exit on this exception."""
    if not isinstance(exception, SystemExit):
        return 1
    if isinstance(exception.code, int):
        return int(exception.code) if exception.code.bit_length() < 32 else -1
    return 0 if exception.code is None else 1


def encodable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()
