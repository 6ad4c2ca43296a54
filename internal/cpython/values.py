"""Converts the rarer types. Loaded when an interpreter first meets one.

It imports a module only to make that module's values: without the module there
can be none to take apart. The texts are described in internal/codec/rare.go,
and arrays in array.go.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_SIZE = 1 << 30
MAX_ITEMS = MAX_SIZE // 9
MAX_RECIPES = 1024

# A recipe is one of these and what it needs.
PLAIN = 0  # nothing: a tuple or dict converts as its base, and the rest is opaque
RECORD = ord("R")  # the names of the attributes
NAMED_TUPLE = ord("T")  # the names of the items
RARE = ord("x")  # a function that gives the kind and the text
REPLACE = ord("=")  # a function that gives another value, or `recipes` if that is too large
ARRAY = ord("a")  # a function that gives a head and a buffer, a str to be opaque, or `recipes`

ARRAY_PREFIX = 7
DTYPES = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")


def make(body: bytes) -> object:
    """Return the value for a kind and its text."""
    kind = body[:1]
    if kind == b"p":
        import os
        import pathlib

        return pathlib.Path(os.fsdecode(body[1:]))
    text = body[1:].decode()
    if kind == b"c":
        return complex(*map(float, text.split()))
    if kind == b"m":
        import decimal

        return decimal.Decimal(text)
    if kind == b"u":
        import uuid

        return uuid.UUID(text)
    import datetime

    if kind == b"e":
        return datetime.timedelta(microseconds=int(text))
    iso, _, key = text.partition(" ")
    fixed = datetime.datetime.fromisoformat(iso)
    if key:
        import zoneinfo

        try:
            zoned = fixed.astimezone(zoneinfo.ZoneInfo(key))
        except (KeyError, ValueError, OverflowError, OSError) as _:
            return fixed
        if zoned.utcoffset() == fixed.utcoffset():  # the two sides' zone data may differ
            return zoned
    return fixed


def empty_array(head: bytes) -> object:
    """Return the array that a head describes, to be filled."""
    import numpy

    shape = tuple(memoryview(head[ARRAY_PREFIX:]).cast("q"))
    return numpy.empty(shape, f"{head[0]:c}{head[1]}")


def array_parts(array: "Any") -> object:
    dtype = array.dtype
    code = f"{dtype.kind}{dtype.itemsize}"
    if code not in DTYPES:
        return f"numpy.ndarray of {dtype}"
    if array.nbytes > MAX_SIZE:  # before a broadcast one is written out
        return recipes
    head = bytes([ord(dtype.kind), dtype.itemsize, array.ndim]).ljust(ARRAY_PREFIX, b"\0")
    head += b"".join(n.to_bytes(8, "little") for n in array.shape)
    return head, memoryview(array.astype(code, order="C", subok=False, copy=False))


def numpy_recipe(numpy: "Any", cls: type) -> tuple[int, object]:
    # Other subclasses mean more than their items: a mask, or a unit.
    if cls is numpy.ndarray or cls is numpy.memmap:
        return ARRAY, array_parts
    exact = (numpy.bool_, numpy.integer, numpy.float16, numpy.float32, numpy.complex64)
    if issubclass(cls, exact) and not issubclass(cls, numpy.timedelta64):
        return REPLACE, numpy.generic.item
    return PLAIN, None


def datetime_text(value: "Any") -> bytes:
    if value.utcoffset() is None:
        return f"n{value.isoformat()}".encode()
    key = getattr(value.tzinfo, "key", None)
    return (f"t{value.isoformat()} {key}" if key else f"t{value.isoformat()}").encode()


def delta_text(value: "Any") -> bytes:
    return b"e%d" % ((value.days * 86400 + value.seconds) * 1000000 + value.microseconds)


def as_list(value: "Any") -> object:
    try:
        return list(value) if len(value) <= MAX_ITEMS else recipes
    except OverflowError:  # from the length of a range
        return recipes


def as_dict(value: "Any") -> object:
    return dict(value.items())


def view_contents(value: memoryview) -> object:
    return value.tobytes() if value.format in ("B", "c") and value.ndim == 1 else value.tolist()


# The first class that matches decides.
KNOWN: "list[tuple[str, str, int, Callable[[Any], object]]]" = [
    ("enum", "Enum", REPLACE, lambda v: v.value),
    ("builtins", "complex", RARE, lambda v: b"c%r %r" % (float(v.real), float(v.imag))),
    ("_datetime", "datetime", RARE, datetime_text),
    ("_datetime", "date", RARE, lambda v: f"d{v.isoformat()}".encode()),
    ("_datetime", "time", RARE, lambda v: f"o{v.isoformat()}".encode()),
    ("_datetime", "timedelta", RARE, delta_text),
    ("decimal", "Decimal", RARE, lambda v: f"m{v!s}".encode()),
    ("uuid", "UUID", RARE, lambda v: f"u{v!s}".encode()),
    ("pathlib", "PurePath", RARE, lambda v: b"p" + bytes(v)),
    ("builtins", "memoryview", REPLACE, view_contents),
    ("builtins", "range", REPLACE, as_list),
    ("array", "array", REPLACE, as_list),
    ("collections", "deque", REPLACE, as_list),
    ("types", "SimpleNamespace", REPLACE, vars),
    ("_collections_abc", "KeysView", REPLACE, as_list),
    ("_collections_abc", "ValuesView", REPLACE, as_list),
    ("_collections_abc", "ItemsView", REPLACE, as_list),
    ("_collections_abc", "Mapping", REPLACE, as_dict),
]


def recipe_for(cls: type) -> tuple[int, object]:
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        names = cls._fields
        if type(names) is tuple and all(type(name) is str for name in names):
            return NAMED_TUPLE, names
    if issubclass(cls, dict) and cls.__iter__ is dict.__iter__ and cls.items is dict.items:
        return PLAIN, None
    for module, name, how, function in KNOWN:
        base = getattr(sys.modules.get(module), name, None)
        if isinstance(base, type) and issubclass(cls, base):
            return how, function
    if hasattr(cls, "__dataclass_fields__"):
        import dataclasses

        return RECORD, tuple(sys.intern(field.name) for field in dataclasses.fields(cls))
    numpy = sys.modules.get("numpy")
    if all(isinstance(getattr(numpy, name, None), type) for name in ("generic", "memmap")):
        return numpy_recipe(numpy, cls)
    return PLAIN, None


class Recipes(dict[type, tuple[int, object]]):
    def __missing__(self, cls: type) -> tuple[int, object]:
        if len(self) >= MAX_RECIPES:  # it keeps classes alive
            self.clear()
        recipe = self[cls] = recipe_for(cls)
        return recipe


recipes = Recipes()
