"""Open a file in the format that its extension names, and read columns from it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from catebench.core.errors import InputError, unknown
from catebench.files.formats import statistical
from catebench.files.formats.arrow import open_parquet
from catebench.files.formats.excel import open_excel
from catebench.files.formats.r_data import open_r_data
from catebench.files.formats.text import open_text
from catebench.files.layout import Layout
from catebench.files.source import FileError, Source, Table

_OPENERS: dict[str, Callable[[Path, Layout], Source]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], open_excel),
    **dict.fromkeys([".rda", ".rdata", ".rds"], open_r_data),
    **dict.fromkeys([".parquet", ".pq"], open_parquet),
    **dict.fromkeys(statistical.FORMATS, statistical.open_statistical),
}


def open_file(path: Path, layout: Layout) -> Source:
    if not path.is_file():
        nearby = [other.name for other in path.parent.glob("*.*")]
        hint = str(unknown("file", path.name, nearby)).partition("'. ")[2] if nearby else ""
        raise InputError(f"There is no file '{path}' (data.path). {hint}".strip())
    opener = _OPENERS.get(path.suffix.lower(), open_text)
    with _explained(path, is_whole=True):
        source = opener(path, layout)

    def read(names: list[Any], as_written: Collection[Any]) -> Table:
        with _explained(path, is_whole=opener is open_text):
            return source.read(names, as_written)

    return replace(source, read=read)


@contextmanager
def _explained(path: Path, is_whole: bool) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        problem = str(error).strip()
        is_encoding = isinstance(error, UnicodeError) or any(
            words in problem.lower() for words in ("encoding", "character set")
        )
        cure = ". Set data.encoding to the file's, such as cp1250 or gbk." if is_encoding else ""
        kind = FileError if is_whole else InputError
        raise kind(f"Cannot read '{path}': {problem}{cure}") from error


def read_readable(
    source: Source, needed: list[Any], spare: list[Any], as_written: Collection[Any]
) -> tuple[Table, dict[Any, InputError]]:
    """The needed columns and the spare ones that can be read, and why the others cannot."""
    try:
        return source.read([*needed, *spare], as_written), {}
    except InputError as error:
        if not spare or isinstance(error, FileError):
            raise
        if not needed and len(spare) == 1:
            return Table({}), {spare[0]: error}
    half = 0 if needed else len(spare) // 2
    first, first_doubts = read_readable(source, needed, spare[:half], as_written)
    second, second_doubts = read_readable(source, [], spare[half:], as_written)
    return first | second, first_doubts | second_doubts
