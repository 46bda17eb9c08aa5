"""From a frame and the roles of its columns to the checked fields of a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from catebench.core.errors import InputError
from catebench.core.fingerprint import fingerprint
from catebench.data import content_checks, design_checks, validation
from catebench.data.arms import Arms, as_instrument
from catebench.data.assignment import Assignment, Grouping, groupings, joint_levels
from catebench.data.blocks import blocks_and_clusters, propensity_within, undeclared_blocks
from catebench.data.columns import Names, as_numbers
from catebench.data.design_checks import Covariates
from catebench.data.roles import (
    ESTIMATED,
    block_columns,
    find_covariates,
    find_roles,
    kept_rows,
    known_propensities,
)
from catebench.data.schema import Schema


@dataclass(frozen=True, eq=False)
class Preparation:
    """The arguments of `Sample.from_frame`."""

    frame: pd.DataFrame
    named: Mapping[str, Any]  # the columns that play a role
    covariates: Names
    controls: Names | None
    chosen: tuple[Any, Any, Any]  # the treatment's values: `treated`, `control` and `arms`
    skip_checks: Any

    def fields(self) -> dict[str, Any]:
        frame, role = self.frame, find_roles(self.frame, self.named)
        x_names, control_names = self._covariates(role)
        if "outcome 2" in role:
            raise InputError("A sample has one outcome. For several, use catebench.analyse.")
        if "instrument" in role and self.chosen[2] is not None:
            raise InputError("An instrument needs one treated arm. Pool them in data.treated.")
        arms = Arms.of(frame[role["treatment"]], *self.chosen)
        assigned, kept, left_out = self._rows(role, arms.treatment)
        arms = arms.take(kept.rows)

        table = frame[control_names].iloc[kept.rows]
        schema = Schema.of(table)
        validation.check_size(len(table), int(np.maximum(schema.levels, 1).sum()))
        table = schema.align(table)
        data = Covariates(kept, schema, schema.codes(table))
        originals = {"treatment": arms.treatment, "outcome": kept.outcome}
        originals |= {"instrument": kept.treatment} if "instrument" in role else {}
        validation.check_no_copies(schema, data.codes, originals)
        grouping = self._check_design(role, data, assigned)
        blocks, cluster = blocks_and_clusters(grouping, kept) if grouping else (None, kept.cluster)
        return {
            "controls": table,
            "controls_hash": fingerprint(schema, data.codes.T),
            "control_schema": schema,
            "schema": schema.select(x_names),
            "treatment": kept.treatment,
            "outcome": kept.outcome,
            "weight": kept.weight / kept.weight.mean(),
            "cluster": cluster,
            "rows": kept.rows,
            "known_propensity": propensity_within(blocks, kept) if blocks else kept.propensity,
            "blocks": blocks,
            "assigned": assigned if np.isnan(assigned.outcome).any() else None,
            "left_out": left_out,
            "arms": None if self.chosen[2] is None else arms,
            "take_up": arms.treatment if "instrument" in role else None,
        }

    def _covariates(self, role: dict[str, Any]) -> tuple[list[Any], list[Any]]:
        def find(names: Names | None, words: str) -> list[Any]:
            return [] if names is None else find_covariates(self.frame, names, words, role)

        x_names = find(self.covariates, "the covariates")
        control_names = list(dict.fromkeys(find(self.controls, "the controls") + x_names))
        if not x_names:
            raise InputError("The covariates are empty. Name at least one column.")
        validation.check_size(len(self.frame), len(control_names))
        return x_names, control_names

    def _rows(
        self, role: dict[str, Any], d: np.ndarray
    ) -> tuple[Assignment, Assignment, dict[str, int]]:
        """All that were assigned to either arm; those that can be used; and the rest, by reason."""
        frame, varied = self.frame, role.get("instrument", role["treatment"])
        lacks_treatment = frame[[role["treatment"], varied]].isna().any(axis=1).to_numpy()
        if "instrument" in role:
            d = as_instrument(frame[varied]) + 0 * d
        y = as_numbers(frame[role["outcome"]], "outcome")
        w = as_numbers(frame[role["weight"]], "weight") if "weight" in role else np.ones(len(y))
        if count := (w < 0).sum():
            raise InputError(
                f"The weight '{role['weight']}' is negative in {count} of the rows. "
                "Give population weights of zero or more."
            )
        rows, left_out = kept_rows(lacks_treatment, d, y, w)
        optional = ("outcome", "treatment", "instrument")
        described = {name: column for name, column in role.items() if name not in optional}
        for name, column in described.items():
            validation.check_complete(frame[column].iloc[rows], name.split()[0], column)

        def assignment(rows: np.ndarray) -> Assignment:
            ids = frame[role["cluster"]].iloc[rows] if "cluster" in role else rows
            declared = known_propensities(frame, rows, role, self.named["propensity"])
            made = Assignment(rows, d[rows], y[rows], w[rows], pd.factorize(ids)[0], declared)
            if block_columns(role) and self.named["propensity"] is None:
                return replace(made, propensity=made.treated_shares(self._blocks(role, rows).level))
            return made

        if block_columns(role) and len(rows):
            level = self._blocks(role, rows).level
            has_both = np.isin(level, np.intersect1d(level[d[rows] == 0], level[d[rows] == 1]))
            if not has_both.any():
                raise InputError(
                    "No block in data.blocks holds both arms. If whole groups were assigned, name "
                    "them in data.cluster instead."
                )
            if not has_both.all():
                rows, left_out["in a block that lacks an arm"] = (
                    rows[has_both],
                    int((~has_both).sum()),
                )
        kept = assignment(rows)
        validation.check_arms(kept.treatment, kept.cluster, varied, role.get("cluster"))
        if "without an outcome" not in left_out:
            return kept, kept, left_out
        is_described = frame[list(described.values())].notna().all(axis=1).to_numpy()
        return assignment(np.flatnonzero(~np.isnan(d) & (w > 0) & is_described)), kept, left_out

    def _blocks(self, role: dict[str, Any], rows: np.ndarray) -> Grouping:
        columns = block_columns(role)
        codes = {name: pd.factorize(self.frame[name].iloc[rows])[0] for name in columns}
        return Grouping(", ".join(map(str, columns)), tuple(columns), joint_levels(codes))

    def _check_design(
        self, role: dict[str, Any], data: Covariates, assigned: Assignment
    ) -> Grouping | None:
        """Run the checks, and return the blocks: as declared, or as the data show them."""
        kept, skipped = data.rows, design_checks.skipped_checks(self.skip_checks)
        candidates = list(groupings(data.schema, data.codes))
        if not kept.has_independent_units:
            candidates.append(Grouping(str(role["cluster"]), (), joint_levels(kept.cluster)))
        measured = [(one, found) for one in candidates if (found := kept.dispersion(one.level))]

        if "copies" not in skipped:
            content_checks.check_copies(data)
        if "outcome" not in skipped:
            content_checks.check_outcome(data)
        if "clusters" not in skipped:
            is_used = self.frame.columns.isin([*role.values(), *data.schema.names])
            design_checks.check_clusters(data, measured, self.frame.iloc[kept.rows, ~is_used])
        versions = [data]
        if assigned is not kept:
            codes = data.schema.codes(self.frame[data.schema.names].iloc[assigned.rows])
            versions.append(Covariates(assigned, data.schema, codes))
        if self.named["propensity"] not in (None, ESTIMATED) and "propensity" not in skipped:
            declared = [self._blocks(role, assigned.rows)] if block_columns(role) else []
            design_checks.check_shares(versions[-1], declared)
        if kept.propensity is not None and "balance" not in skipped:
            design_checks.check_balance(versions)
        if block_columns(role):
            return self._blocks(role, kept.rows)
        return None if "blocks" in skipped else undeclared_blocks(measured, kept)
