import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catebench import Presentation
from catebench.display.numbers import quoted
from catebench.display.tables import paper_files
from catebench.display.typesetting import typeset
from outputs import compile_tables, needs_tex

TABLE = pd.DataFrame(
    {
        "term": ["age <= 30", "income", "rare"],
        "estimate": [-0.0004, 0.00001234, np.nan],
        "se": [0.052, 0.0000041, np.nan],
        "lower": [-0.1024, 0.0000043, np.nan],
        "upper": [0.1016, 0.0000204, np.nan],
        "p_holm": [0.99, 0.0004, np.nan],
        "note": ["", "", "not estimable: too few"],
    }
)


def test_a_table_is_set_as_in_a_journal():
    table = pd.concat([TABLE, TABLE[:1].assign(term="men", estimate=12.0)], ignore_index=True)
    printed = typeset("my_terms", table, "", Presentation(level=0.9))
    assert printed.title == "My terms"
    assert printed.header == [
        "Term",
        "Estimate",
        "Standard error",
        "90% interval",
        "p-value, corrected",
    ]
    assert printed.rows[0] == ["age ≤ 30", "0.000", "(0.052)", "[-0.102, 0.102]", "0.990"]
    assert printed.rows[1][1:3] == ["0.0000123", "(0.0000041)"] and printed.rows[1][4] == "< 0.001"
    assert printed.rows[3][1] == "12.000"
    assert printed.marks == ["", "", "a", ""] and printed.notes == ["Not estimable: too few."]


def test_a_column_with_an_error_of_its_own_has_its_own_decimals():
    table = pd.DataFrame({"stage": [0.682], "stage_se": 0.012, "estimate": 1212.1, "se": 185.0})
    printed = typeset("two", table, "", Presentation())
    assert printed.rows == [["0.682", "(0.012)", "1,212", "(185)"]]


@given(st.lists(st.floats(1e-6, 1e8), min_size=1, max_size=6), st.floats(-50, 50))
def test_a_sentence_quotes_its_table_and_no_error_is_lost(errors, t):
    table = pd.DataFrame(
        {"term": range(len(errors)), "estimate": np.multiply(errors, t), "se": errors}
    )
    for number, (_, value, error) in enumerate(typeset("", table, "", Presentation()).rows):
        assert quoted(table, number) == f"{value} (standard error {error[1:-1]})"
        assert float(error[1:-1].replace(",", "")) == pytest.approx(errors[number], rel=0.5)


@needs_tex
def test_awkward_tables_fit_their_pages(tmp_path):
    rng = np.random.default_rng(0)
    labels = [
        "W" * 90,
        "\N{GREEK SMALL LETTER ALPHA} ≥ 5 & größer_als [x] ~ $5 % #",
        "word " * 60,
        "a_b_" * 30,
        "[1] *",
    ]
    long = pd.DataFrame(
        {"term": np.resize(labels, 120), "estimate": rng.normal(0, 1e7, 120), "se": 1}
    )
    wide = pd.DataFrame(
        rng.normal(0, 1e5, (5, 40)), columns=[f"{labels[n % 5]}{n}" for n in range(40)]
    )
    tables = {
        "long": long,
        "wide": wide.assign(note=labels),
        "texts": pd.DataFrame({str(n): labels for n in range(9)}),
        "empty": TABLE[:0],
        "nothing": pd.DataFrame(),
    }
    for name, table in tables.items():
        text = paper_files(name, typeset(name, table, labels[1], Presentation()), "500 rows.")[
            ".tex"
        ]
        assert f"\\label{{tab:{name}}}".encode() in text and b"500 rows." in text
        (tmp_path / f"{name}.tex").write_bytes(text)
    assert compile_tables([tmp_path / "long.tex"], tmp_path) > 3
    compile_tables([tmp_path / f"{name}.tex" for name in tables], tmp_path)
