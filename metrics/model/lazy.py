"""Imports that wait until they are used. Importing Polars takes longer than scoring a small run without it."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["names_on_first_use", "pl"]


class _Polars:
    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(import_module("polars"), name))
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()  # Where annotations name it, they must be postponed with `from __future__ import annotations`.


def names_on_first_use(package: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which takes each name from its module."""

    def get(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        setattr(sys.modules[package], name, value := getattr(import_module(module_of[name], package), name))
        return value

    return get
