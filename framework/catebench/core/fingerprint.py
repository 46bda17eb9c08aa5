"""Hashes of content, so that a cache never answers for data, settings or code that changed."""

import dataclasses
import hashlib
import sys
import types
import uuid
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from catebench.core.configurable import Configurable
from catebench.core.registry import registry
from catebench.core.sources import OWN_PACKAGES, file_digest, package_code

_PLAIN = (types.NoneType, bool, int, float, complex, str, bytes, types.EllipsisType)
_THIS_PROCESS = uuid.uuid4().hex
# A class is read once, so that what its fits later store on it does not change their keys.
_classes: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def fingerprint(*parts: Any) -> str:
    """The same in every process for the same content. It takes any object."""
    return _hash(parts, ())


def is_built_in(plugin: Any) -> bool:
    """Whether a plugin runs nothing but catebench's own code."""
    if _package(type(plugin)) not in OWN_PACKAGES:
        return False
    return all(
        is_built_in(value)
        if isinstance(value, Configurable)
        else isinstance(value, _PLAIN) and not _named_modules(value)
        for value in _leaves(plugin.get_params())
    )


def _hash(value: Any, within: tuple[int, ...]) -> str:
    """`within` holds the objects that contain this one, to end cycles."""
    if type(value) in _PLAIN:
        return ascii(value)
    if id(value) in within:
        return f"cycle {within[::-1].index(id(value))}"
    if isinstance(value, type) and value in _classes:
        return _classes[value]
    digest = hashlib.sha256()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    else:
        for part in _parts(value):
            digest.update(f"{_hash(part, (*within, id(value)))}|".encode())
    text = digest.hexdigest()[:32]
    return _classes.setdefault(value, text) if isinstance(value, type) else text


def _parts(value: Any) -> list[Any]:
    if type(value) in (list, tuple):
        return ["sequence", *value]
    if type(value) in (dict, types.MappingProxyType):
        return ["mapping", *value.items()]
    if isinstance(value, set | frozenset):
        return ["set", *sorted(map(fingerprint, value))]
    if isinstance(value, np.ndarray):
        return ["objects", value.tolist()]
    if isinstance(value, Configurable):
        return _plugin_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if dataclasses.is_dataclass(value):  # Its fields, and not what it has cached since.
        return [type(value), *(getattr(value, f.name, None) for f in dataclasses.fields(value))]
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, types.ModuleType):
        return [value.__name__, package_code(value.__name__)]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    return _pickled_parts(value)


def _plugin_parts(plugin: Configurable) -> list[Any]:
    """Its class and settings, and the files and other plugins that it declares or names."""
    settings = {key: value for key, value in plugin.get_params().items() if key != "n_jobs"}
    texts = [value for value in _leaves(settings) if isinstance(value, str | Path)]
    paths = [*plugin.input_files(), *texts]
    files = [file_digest(Path(path)) for path in paths]
    code = [package_code(module) for text in texts for module in _named_modules(text)]
    return [type(plugin), settings, files, code]


def _class_parts(cls: type) -> list[Any]:
    parts: list[Any] = [cls.__module__, cls.__qualname__]
    if _package(cls) in OWN_PACKAGES and not issubclass(cls, Configurable):
        return parts  # Plain data keep their hash when the code changes.
    if _package(cls) in sys.stdlib_module_names and _is_importable(cls):
        return parts
    if not issubclass(cls, Configurable) and _package(cls) in ("numpy", "pandas"):
        return parts
    parts.append(package_code(cls.__module__))
    is_outside_plugin = issubclass(cls, Configurable) and _package(cls) not in OWN_PACKAGES
    if is_outside_plugin or not _is_importable(cls):
        # Two classes from one factory share their name and their source.
        members = {
            name: member
            for name, member in vars(cls).items()
            if (isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_")))
            and name != "__annotate_func__"  # It holds all that Python keeps in the class.
        }
        parts += [cls.__bases__, members]
    return parts


def _function_parts(function: types.FunctionType) -> list[Any]:
    module = function.__module__ or ""
    if _is_importable(function):
        is_data = _package(function) in ("numpy", "pandas", *sys.stdlib_module_names)
        return [module, function.__qualname__, None if is_data else package_code(module)]
    parts: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    parts += [[cell.cell_contents] for cell in function.__closure__ or () if _is_filled(cell)]
    if _has_file(module):
        return [*parts, package_code(module)]
    used = sorted(set(_names(function.__code__)) & set(function.__globals__))
    return [*parts, {name: function.__globals__[name] for name in used}]


def _pickled_parts(value: Any) -> list[Any]:
    """What pickle would store of an object."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Its content is hidden, so it can only be told from others in this process.
        return [_THIS_PROCESS, id(value)]
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _named_modules(name: Any) -> list[str]:
    """The modules of the outside plugins of this name, such as a regressor that a setting picks."""
    targets = [entries[name].target for entries in registry().entries.values() if name in entries]
    modules = [t.partition(":")[0] if isinstance(t, str) else t.__module__ for t in targets]
    return [module for module in modules if module.partition(".")[0] not in OWN_PACKAGES]


def _package(target: Any) -> str:
    return (target.__module__ or "").partition(".")[0]


def _has_file(module: str) -> bool:
    return module != "__main__" and getattr(sys.modules.get(module), "__spec__", None) is not None


def _is_importable(target: Any) -> bool:
    found: Any = sys.modules.get(target.__module__)
    for name in target.__qualname__.split("."):
        found = getattr(found, name, None)
    return _has_file(target.__module__) and (found is target or target.__module__ == "builtins")


def _is_filled(cell: types.CellType) -> bool:
    return cell != types.CellType()  # Empty cells equal each other, and nothing else.


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
