import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from catebench.files import spelling


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=30),
    st.sampled_from(["", " ", "'", "other mark"]),
    st.sampled_from(".,"),
    st.sampled_from(["{}", " {} ", "${}", "{} €"]),
)
def test_any_amount_comes_back_under_its_own_mark_only(cents, thousands, mark, around):
    marks = {ord(","): thousands.replace("other mark", ".,".replace(mark, "")), ord("."): mark}
    written = [around.format(f"{amount / 100:,.2f}".translate(marks)) for amount in cents]
    found = spelling.readings(pa.array([*written, "#VALUE!", "NA"]), None)
    assert list(found) == [mark]
    np.testing.assert_equal(found[mark], [*(amount / 100 for amount in cents), np.nan, np.nan])


def test_blanks():
    blanks = ["", " . ", ".a", "n/a", "#DIV/0!", "#N/A", "#NAME?", "#REF!", "#WERT!", "Err:502"]
    values = ["None", "#1", "#metoo", "-", "0"]
    assert spelling.without_blanks(pa.array(blanks + values)).to_pylist() == [None] * 10 + values
