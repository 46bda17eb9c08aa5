import io

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.image import imread

from catebench.display import fonts


def write_font(path, family, characters):
    """A font that draws each of the characters as a solid square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in [(0, 1000), (1000, 1000), (1000, 0)]:
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap({ord(char): "square" for char in characters})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=1000, descent=0)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture(autouse=True)
def installed(tmp_path_factory, monkeypatch):
    """The only system fonts are three that were installed after matplotlib made its list."""
    folder, manager = tmp_path_factory.mktemp("fonts"), font_manager.fontManager
    paths = [
        write_font(folder / f"{n}.ttf", n, c) for n, c in [("Han", "北京"), ("Hangul", "서울")]
    ]
    (folder / "damaged.ttf").write_bytes(b"no font")
    own = [font for font in manager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [*paths, f"{folder}/damaged.ttf"])
    fonts._families_with.cache_clear()
    yield
    fonts._families_with.cache_clear()


@pytest.mark.filterwarnings("error")  # matplotlib warns of each character that it cannot draw.
def test_ticks_titles_and_legends_find_their_characters():
    figure = Figure()
    axes = figure.subplots()
    axes.barh(["Zürich", "北京"], [1, 2], label="서울")
    axes.legend()
    axes.set_title("北京", fontweight="bold")
    fonts.add_fallback_fonts(figure)
    for suffix in ("png", "pdf"):
        figure.savefig(io.BytesIO(), format=suffix)
    assert axes.title.get_fontfamily()[1:] == ["Han", "Hangul"]


def test_the_installed_glyph_is_drawn_and_not_a_box():
    figure = Figure(figsize=(1, 1), dpi=72)
    figure.text(0.2, 0.2, "北", fontsize=40)
    fonts.add_fallback_fonts(figure)
    figure.savefig(picture := io.BytesIO(), format="png")
    picture.seek(0)
    assert np.sum(imread(picture)[..., 0] < 0.5) == pytest.approx(40 * 40, rel=0.06)


@pytest.mark.parametrize("label", ["Zürich, Москва", "ที่ไม่มี"])
def test_a_figure_that_needs_or_finds_no_other_font_keeps_its_own(label):
    figure = Figure()
    text = figure.text(0, 0, label)
    fonts.add_fallback_fonts(figure)
    assert text.get_fontfamily() == ["sans-serif"]
