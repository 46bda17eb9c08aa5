from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from catebench_experiments.sweeps.overrides import literal

PIECES = ["${", "}", "\\", "'", '"', "$", "oc.env:HOME", " ", "é", ",", "[", "="]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_passes_through_an_override_and_its_resolution(text):
    (override,) = OverridesParser.create().parse_overrides([f"key={literal([text])}"])
    assert OmegaConf.create({"key": override.value()}).key[0] == text
