"""Finds what a node exposes for "module:*"."""

import importlib


def public(name: str) -> list[str]:
    module = importlib.import_module(name)
    names = getattr(module, "__all__", None)
    if names is None:  # what it only imports may be anything, such as os.system
        names = [
            key
            for key, value in vars(module).items()
            if not key.startswith("_") and getattr(value, "__module__", None) == name
        ]
    return [key for key in names if callable(getattr(module, key, None))]
