"""The effect along one covariate, with a uniform band (Semenova and Chernozhukov 2021)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample, Unsupported
from catebench.core.randomness import generator
from catebench.core.setting_checks import require_count, require_level
from catebench.data.privacy import safe_quantiles, too_few
from catebench.display.drawing import BLUE, GREY, Figure, short, wrapped, zero_line
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import covariance_of, thin_arm
from catebench.inference.scores import Score
from catebench.inference.terms import covariate_terms, leading_covariates
from catebench.stats.averages import critical_value, p_value
from catebench.stats.cross_fitting import out_of_fold
from catebench.stats.quantiles import Distribution
from catebench.stats.ridge import standardised

N_POINTS, N_LEADING, N_DRAWS = 25, 3, 10_000
_ENDS = 0.05, 0.95
_FITTED = np.array([0.02, 0.98])  # Rows beyond these would bend the curve within them.
_PIECES = 1, 2, 4, 8


class Curves(Analysis):
    """The effect along each of `data.curves`, or along the leading covariates, with a uniform band.

    It is a quadratic spline. Its `knots` grow with the data by default, and are always more than
    cross-validation would pick.
    """

    question = "who"
    depends_on = "covariates"
    uses_instrument = True

    def __init__(self, knots: int | None = None, level: float = 0.95) -> None:
        self.knots = knots
        self.level = level

    def check_settings(self) -> None:
        require_level("analysis.curves.level", self.level)
        if self.knots is not None:
            require_count("analysis.curves.knots", self.knots, 0, 30)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        estimand, chosen = leading_estimand(sample), study.curve_columns(sample)
        overall = estimand.score(sample).average()
        parts = {name: self._curve(sample, name) for name in chosen or _leading(sample)}
        if not parts:
            raise Unsupported("No covariate is a number with five values or more.")
        table = pd.concat(parts, names=["covariate"]).droplevel(1).reset_index()
        caption = (
            f"The {estimand.words} along each covariate, from its 5th to its 95th percentile. The "
            f"band holds a whole curve with {self.level:.0%} confidence. Other covariates change "
            "along with it, so a slope does not say what changing that one would do."
        )
        caption += " These covariates predict the outcome best." * (not chosen)
        labels = {str(name): study.name_of(name) for name in parts}
        draw = partial(
            _draw, labels=labels, outcome=study.label, average=overall.value, level=self.level
        )
        table, title = table.astype({"covariate": str}), "The effect along covariates"
        findings.add(
            "curves", table, caption, draw, title=title, level=self.level, is_for_figure=True
        )
        return findings

    def _curve(self, sample: Sample, name: Any) -> pd.DataFrame:
        estimand, values = leading_estimand(sample), sample.controls[name].to_numpy(float)
        rows = ~np.isnan(values)
        x, weight = values[rows], estimand.score(sample).population[rows] + 1e-9
        reason = thin_arm(sample.treatment[rows], sample.cluster[rows])
        if reason or len(grid := _grid(x, weight, sample.cluster[rows])) < 2:
            note = Estimate(reason=reason or "too few units differ in it").note
            return pd.DataFrame({"value": [np.nan], **Estimate().row(), "note": note})
        low, high = Distribution(x, weight).quantile(_FITTED)
        rows &= (values >= low) & (values <= high)
        x, score = values[rows], estimand.score(sample).take(rows)
        pieces = _pieces(x, score, sample.folds()[rows]) if self.knots is None else self.knots + 1
        basis, points = (_spline(at, x, score.population, pieces) for at in (x, grid))
        found = estimand.estimates(sample, lambda own: own.take(rows).fitted(basis, points))

        largest = _largest_errors([one for one in found if one.se > 0], sample.seed)
        at_one_point = 1 - float(p_value(np.quantile(largest, self.level)))
        table = pd.DataFrame(
            [{"value": v} | one.row(at_one_point) for v, one in zip(grid, found, strict=True)]
        )
        # Like the band, a p-value allows for looking along the whole curve.
        beyond = np.array([np.mean(largest >= critical_value(1 - p)) for p in table["p"]])
        table["p"] = np.where(beyond > 0, beyond, table["p"] * len(grid))
        notes = [one.note for one in found]
        table = table.replace([-np.inf, np.inf], np.nan)
        return table.assign(note=notes) if any(notes) else table


def _leading(sample: Sample) -> list[Any]:
    """Choosing by the estimated effects would break the band."""
    leading, x = leading_covariates(sample, covariate_terms(sample)), sample.x
    numbers = (name for name in leading if x[name].dtype == float and x[name].nunique() >= 5)
    return [name for name, _ in zip(numbers, range(N_LEADING), strict=False)]


def _grid(x: np.ndarray, weight: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Round points, or the values themselves where those are few and shared."""
    low, high = Distribution(x, weight).quantile(np.array(_ENDS))
    inside = np.unique(x[(x >= low) & (x <= high)])
    if len(inside) <= N_POINTS and not any(too_few(cluster[x == value]) for value in inside):
        return inside
    ends = safe_quantiles(x, weight, cluster, np.linspace(*_ENDS, 19))
    if not (ends := ends[~np.isnan(ends)]).size or ends[0] == ends[-1]:
        return np.empty(0)
    digits = 2 - int(np.floor(np.log10(ends[-1] - ends[0])))
    return np.linspace(ends[0], ends[-1], N_POINTS).round(digits)


def _spline(at: np.ndarray, x: np.ndarray, weight: np.ndarray, pieces: int) -> np.ndarray:
    """The columns of a quadratic spline whose pieces hold equal shares of `x`."""
    knots = Distribution(x, weight + 1e-9).quantile(np.arange(pieces) / pieces)
    return np.column_stack([at - knots[0], np.maximum(at[:, None] - knots, 0) ** 2]) / np.ptp(x)


def _pieces(x: np.ndarray, score: Score, fold: np.ndarray) -> int:
    """Three times as many as cross-validation picks, so that the bias is small beside the band."""

    def loss(pieces: int) -> float:
        basis = np.column_stack(
            [np.ones(len(x)), standardised(_spline(x, x, score.population, pieces))]
        )

        def predict(held: int) -> np.ndarray:
            weighted = basis.T * score.weight * (fold != held)
            slopes = np.linalg.lstsq((weighted * score.mass) @ basis, weighted @ score.values)[0]
            return basis[fold == held] @ slopes

        fitted = out_of_fold(fold, predict)
        return float((score.weight * fitted) @ (score.mass * fitted - 2 * score.values))

    df = min(score.average().df, 1e6)
    picked = min(_PIECES, key=loss)
    return int(max(min(3 * picked, 16, df / 20), round(df**0.2 - 0.8), 1))


def _largest_errors(estimates: list[Estimate], seed: int) -> np.ndarray:
    """Draws of the largest error along the curve, in standard errors."""
    covariance = covariance_of(estimates) if estimates else np.ones((1, 1))
    spread = np.sqrt(np.diag(covariance))
    sizes, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    root = (vectors * np.sqrt(sizes.clip(0))) @ vectors.T
    return np.abs(generator(seed, "band").standard_normal((N_DRAWS, len(root))) @ root).max(axis=1)


def _draw(
    figure: Figure,
    table: pd.DataFrame,
    labels: dict[str, str],
    outcome: str,
    average: float,
    level: float,
) -> None:
    columns = min(len(labels), 3)
    rows = -(-len(labels) // columns)
    figure.set_size_inches(6.4 if columns == 1 else 8, 0.6 + (3.4 if columns == 1 else 2.7) * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, (name, part) in zip(
        panels.flat, table.groupby("covariate", sort=False), strict=False
    ):
        words = f"{level:.0%} band for the whole curve"
        axes.fill_between(
            part["value"], part["lower"], part["upper"], color=BLUE, alpha=0.2, lw=0, label=words
        )
        axes.plot(part["value"], part["estimate"], color=BLUE, label="Estimate")
        axes.axhline(average, color=GREY, linestyle="--", linewidth=1, label="Average effect")
        zero_line(axes)
        axes.set_xlabel(wrapped(short(labels[name], 70), 36))
        axes.locator_params(axis="x", nbins=4 if columns > 1 else 8)
        if part["estimate"].isna().all():
            axes.set_title("not estimable", color=GREY)
    for axes in panels.flat[len(labels) :]:
        axes.remove()
    for axes in panels[:, 0]:
        axes.set_ylabel(wrapped(f"Effect on {outcome}", 38))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
