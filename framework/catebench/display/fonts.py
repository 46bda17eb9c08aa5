"""Fonts for the characters that a figure's own font lacks, such as Chinese, Japanese and Korean."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def add_fallback_fonts(figure: Figure) -> None:
    """Let each text fall back on installed fonts that have its characters. Call it once drawn."""
    for axes in figure.axes:
        # A tick has no text until it is asked for.
        axes.get_xticklabels(), axes.get_yticklabels()
    texts = figure.findobj(Text)
    lacking = frozenset().union(*map(_lacking, texts))
    if families := _families_with(lacking):
        for text in texts:
            text.set_fontfamily([*text.get_fontfamily(), *families])


def _lacking(text: Text) -> set[str]:
    unusual = {char for char in text.get_text() if not char.isascii() and char.isprintable()}
    if not unusual:
        return unusual
    return unusual - _among(unusual, font_manager.findfont(text.get_fontproperties()))


@cache
def _families_with(characters: frozenset[str]) -> tuple[str, ...]:
    """Few families that have the characters between them, so that a word is in one style."""
    if not characters:
        return ()
    offered = {family: _among(characters, path) for family, path in _installed().items()}
    chosen: list[str] = []
    left = set(characters)
    while True:
        best = max(offered, key=lambda family: len(offered[family] & left))
        if not offered[best] & left:
            return tuple(chosen)
        chosen.append(best)
        left -= offered[best]


def _installed() -> dict[str, str]:
    """Each family's regular font, with those without serifs first."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, on its first use, and never sees those installed later.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda f: ("Sans" not in f.name, f.name, f.weight != 400))
    families: dict[str, str] = {}
    for font in fonts:
        # Last Resort has every character, as a box.
        if font.style == "normal" and "lastresort" not in font.name.replace(" ", "").lower():
            families.setdefault(font.name, font.fname)
    return families


def _among(characters: set[str] | frozenset[str], path: str) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except OSError, RuntimeError:  # The font was removed since matplotlib listed it.
        return set()
    return {char for char in characters if font.get_char_index(ord(char))}
