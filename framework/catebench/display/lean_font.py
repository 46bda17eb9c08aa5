"""A copy of matplotlib's font with the Latin letters only, for PDF files.

A PDF holds the letters that it uses. Cutting them from the whole font takes as long as drawing.
"""

import tempfile
from functools import cache
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from catebench.core.fingerprint import fingerprint

_WHOLE = Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf").resolve()
_LETTERS = "".join(map(chr, [*range(32, 127), *range(160, 256), 0x2212, 0x2264, 0x2265, 0x2026]))


def use_lean_font(figure: Figure) -> None:
    """For each text that it can write. Call it once drawn, when the ticks have their labels."""
    for text in figure.findobj(Text):
        letters, font = set(text.get_text()) - {"\n"}, text.get_fontproperties()
        if letters and letters <= set(_LETTERS) and Path(findfont(font)) == _WHOLE:
            lean = font.copy()  # matplotlib's cache holds the other one as a key.
            lean.set_file(_lean_font())
            text.set_fontproperties(lean)


@cache
def _lean_font() -> Path:
    """It is made once, and kept beside matplotlib's own list of fonts."""
    path = Path(mpl.get_cachedir(), f"catebench-{fingerprint(mpl.__version__, _LETTERS)}.ttf")
    if not path.exists():
        from fontTools import subset

        options = subset.Options(glyph_names=True, notdef_outline=True, name_IDs=["*"])
        options.drop_tables += ["FFTM", "MATH"]
        font, cutter = subset.load_font(_WHOLE, options), subset.Subsetter(options)
        cutter.populate(text=_LETTERS)
        cutter.subset(font)
        with tempfile.TemporaryDirectory(dir=path.parent) as aside:
            font.save(Path(aside, path.name))
            Path(aside, path.name).replace(path)
    return path
