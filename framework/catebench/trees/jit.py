"""Compile kernels, and cache them under a hash of the whole engine.

numba's own cache watches only the file that defines a kernel, so it would keep stale code after
a change to a callee in another file.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

# In a kernel, an unsigned number and a plain one would combine to a float.
NONE, ONE = np.uint64(0), np.uint64(1)

_config: Any = numba.config  # Its attributes are set at run time.
_HERE = Path(__file__).parent
_SOURCE = b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCE + repr(_config.BOUNDSCHECK).encode()).hexdigest()[:16]
_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or _HERE / "__pycache__") / _VERSION

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A serial kernel that Python calls. It releases the GIL, so threads can share the work."""
    previous, _config.CACHE_DIR = _config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(function, cache=True, **_OPTIONS, **options)
    except RuntimeError:  # No cache folder is writable.
        return numba.njit(function, **_OPTIONS, **options)
    finally:
        _config.CACHE_DIR = previous


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be regrouped, so that the processor adds several terms at once."""
    return kernel(function, fastmath={"reassoc"})


def step(function: Callable[..., Any]) -> Any:
    """A piece of a kernel. It counts no references, so it may not allocate or return an array."""
    options: dict[str, Any] = _OPTIONS | {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
    }
    return numba.njit(function, **options)


def is_compiled(compiled: Any) -> bool:
    name = f"{compiled.__module__.rpartition('.')[2]}.{compiled.__name__}"
    return bool(compiled.signatures) or any(
        Path(compiled.stats.cache_path or _CACHE).glob(f"{name}-*.nbi")
    )


def announce(compiled: Any) -> None:
    """Explain the wait, if a kernel's next call will compile it."""
    if not is_compiled(compiled):
        _say_once("Compiling the tree engine. This takes about 20 seconds, once per installation.")


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
