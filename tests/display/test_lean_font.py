import io

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from catebench.display import figures, lean_font


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(mpl, "get_cachedir", lambda: str(tmp_path))
    lean_font._lean_font.cache_clear()
    yield
    lean_font._lean_font.cache_clear()


def test_it_takes_only_plain_latin_text_and_draws_it_alike():
    def picture():
        figure.savefig(pixels := io.BytesIO(), format="raw")
        return pixels.getvalue()

    figure = Figure()
    labels = ["AVerage profit\nin Zürich \u2264 \u22125", "Łódź", "Москва"]
    texts = [figure.text(0.1, 0.2 * place, label) for place, label in enumerate(labels, 1)]
    texts.append(figure.text(0.1, 0.9, "Bold", fontweight="bold"))
    before = picture()
    lean_font.use_lean_font(figure)
    assert [bool(text.get_fontproperties().get_file()) for text in texts] == [1, 0, 0, 0]
    assert picture() == before


def test_a_pdf_holds_its_font_and_is_the_same_once_that_is_cached():
    def pdf():
        table = pd.DataFrame({"y": [-1, 2]})
        return figures.saved(lambda figure, t: figure.subplots().plot(t), table, True)[".pdf"]

    first = pdf()
    lean_font._lean_font.cache_clear()
    assert b"/FontFile2" in first and pdf() == first
