"""Readers' names for the terms, strata and rules that tables store under their columns' names."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from catebench.data.sample import Sample
from catebench.data.study import Study

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_SCORE = "propensity score"  # as a tree that splits on it calls it
_MOVED = 0.005  # the share of rows that may lie between a cut and the number shown for it


class Naming:
    def __init__(self, study: Study, sample: Sample) -> None:
        self._columns: dict[str, Any] = {
            str(name): sample.controls[name] for name in sample.controls
        }
        self._labels: Mapping[str, str] = {
            str(name): study.name_of(name) for name in sample.controls
        }
        self._sample = sample

    def term(self, text: str) -> str:
        """Of a column, one of its levels or its missing values, or a product of such."""
        if text in self._labels:
            return self._labels[text]
        name, rest = self._split(text)
        first, times, second = rest.partition(" x ")
        if times and self._split(second)[0]:
            return f"{self.term(name + first)} \N{MULTIPLICATION SIGN} {self.term(second)}"
        return self._labels.get(name, "") + re.sub("^=", ": ", rest) if name else text

    def rule(self, text: str) -> str:
        """Of a tree's condition, such as `age <= 30.25`."""
        name, rest = self._split(text)
        if not name and text.startswith(_SCORE):
            name, rest = _SCORE, text.removeprefix(_SCORE)
        if rest.startswith((" <= ", " > ")):
            if (words := self._of_dummy(name, rest)) is not None:
                return f"{self._labels[name]}: {words}"
            rest = self.cuts(name, rest)
        return self._labels.get(name, name) + rest

    def paths(self, tree: pd.DataFrame) -> list[str]:
        """Each node's rules from the root on."""
        paths: list[str] = []
        for parent, rule in zip(tree["parent"], tree["rule"], strict=True):
            paths.append((f"{paths[parent]}; " if parent > 0 else "") + self.rule(rule))
        return paths

    def stratum(self, name: str, label: str) -> str:
        if name in self._columns and self._is_dummy(name):
            label = {"0": "no", "1": "yes"}.get(label, label)
        # Cuts that the user declared are written with other signs, and stay as they are.
        return self.cuts(name, label) if label.startswith(("<= ", "> ")) else label

    def cell(self, text: str) -> str:
        """Of several strata, such as `age: <= 30; city: Bern`."""
        parts = [self._split(part) for part in text.split("; ")]
        return "; ".join(
            f"{self._labels[name]}: {self.stratum(name, rest[2:])}" if name else rest
            for name, rest in parts
        )

    def cuts(self, name: str, text: str) -> str:
        """The text with its numbers as round as they can be and still divide the rows alike."""
        column = self._columns.get(name)
        if column is not None and not pd.api.types.is_numeric_dtype(column):
            return text
        values = self._sample.raw_propensity if column is None else column.to_numpy(float)

        def rounded(match: re.Match[str]) -> str:
            cut = float(match[0])
            options = (float(f"{cut:.{digits}g}") for digits in range(3, 16))
            best = next(o for o in options if np.mean((values <= o) != (values <= cut)) <= _MOVED)
            return f"{best:,.15g}" if abs(best) >= 10_000 else f"{best:.15g}"

        return _NUMBER.sub(rounded, text)

    def _of_dummy(self, name: str, rest: str) -> str | None:
        if name not in self._columns or not self._is_dummy(name):
            return None
        return ("no" if rest.startswith(" <=") else "yes") + " or missing" * rest.endswith(
            "missing"
        )

    def _is_dummy(self, name: str) -> bool:
        column = self._columns[name]
        return pd.api.types.is_numeric_dtype(column) and bool(column.dropna().isin([0, 1]).all())

    def _split(self, text: str) -> tuple[str, str]:
        """The longest column's name that the text starts with, and the rest."""
        ends = [len(text), *(m.start() for m in reversed([*re.finditer("[ =:]", text)]))]
        end = next((end for end in ends if text[:end] in self._labels), 0)
        return text[:end], text[end:]
