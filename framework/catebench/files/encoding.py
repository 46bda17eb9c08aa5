"""The encoding of bytes that do not declare one."""

from collections.abc import Iterable

from catebench.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def encoding_of(sample: bytes) -> str:
    """The first of UTF-8, UTF-16 and Windows-1252 in which the bytes are valid."""
    import charset_normalizer

    # Its ranking by plausibility is switched off: that takes some UTF-8 for Windows-1252.
    valid = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not valid:
        raise InputError("The text is not UTF-8, UTF-16 or Windows-1252. Set data.encoding.")
    return min((match.encoding for match in valid), key=_ENCODINGS.index)


def decoded(texts: Iterable[bytes], encoding: str | None) -> dict[bytes, str]:
    """The text for each of some byte strings that share an encoding."""
    distinct = list(dict.fromkeys(texts))
    if encoding is None:
        sample = b"\n".join(text for text in distinct if not text.isascii())
        encoding = encoding_of(sample) if sample else "ascii"
    return {text: text.decode(encoding) for text in distinct}
