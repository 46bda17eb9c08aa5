"""Who is in the groups that gain most and least (Chernozhukov and others 2025)."""

from functools import partial

import numpy as np
import pandas as pd

from catebench import Analysis, Estimate, Findings, HeldOut, Sample, Unsupported
from catebench.core.setting_checks import require_count, require_level
from catebench.data.naming import Naming
from catebench.data.privacy import MIN_UNITS, singles_out
from catebench.display.drawing import BLUE, ORANGE, Figure, short
from catebench.inference.estimands import leading_estimand
from catebench.inference.estimate import estimates_table, pooled
from catebench.inference.scores import Score
from catebench.inference.targeting import Ranking, Targeting
from catebench.stats.averages import weighted_mean, weighted_variance
from catebench_plugins.analyses.summaries import covariate_columns, for_readers

MAX_TERMS, MAX_DRAWN, MAX_NAMED = 40, 15, 3
_HEADINGS = {"bottom": "Least gain", "top": "Most gain", "estimate": "Difference"}
_HEADINGS |= dict.fromkeys(["bottom_se", "top_se", "p", "df", "standardised"], "")


class Profiles(Analysis):
    """The covariates' means in the top and the bottom group of predicted gain, with errors."""

    question = "who"
    uses_instrument = True

    def __init__(self, groups: int = 4, level: float = 0.95) -> None:
        self.groups = groups
        self.level = level

    def check_settings(self) -> None:
        require_count("analysis.profiles.groups", self.groups, 2, 20)
        require_level("analysis.profiles.level", self.level)

    def run(self, held_out: HeldOut) -> Findings:
        sample, study, findings = held_out.sample, held_out.study, Findings()
        score = leading_estimand(sample).score(sample)
        targeting = Targeting(score, held_out.splits_or_fixed, self.groups, study.sign)
        rankings = [ranking for ranking in targeting.rankings if ranking.start.any()]
        if not rankings:
            return findings
        if sample.n_clusters < 2 * MIN_UNITS * self.groups and not sample.is_clustered:
            raise Unsupported("There are too few units. Lower analysis.profiles.groups.")
        sides = [[_Side(one, score, 1 / self.groups, top) for one in rankings] for top in (0, 1)]
        columns = covariate_columns(sample)
        columns = columns[_telling(columns, sides, score, sample)]
        if columns.empty:
            return findings

        means = [
            {name: [s.mean(c.to_numpy()) for s in side] for name, c in columns.items()}
            for side in sides
        ]
        gaps = {
            n: pooled([t.less(b) for b, t in zip(means[0][n], means[1][n], strict=True)])
            for n in columns
        }
        table = estimates_table(gaps, "variable", self.level)
        for place, (word, side) in enumerate(zip(("bottom", "top"), means, strict=True)):
            found = [pooled(side[name]) for name in columns]
            table.insert(1 + 2 * place, word, [one.value for one in found])
            table.insert(2 + 2 * place, f"{word}_se", [one.se for one in found])
        table["standardised"] = table["estimate"] / [
            _spread(c.to_numpy(), score) for _, c in columns.items()
        ]
        caption = (
            f"Means among the {1 / self.groups:.0%} who are predicted to gain least and "
            "most, and the difference, largest first. They describe the estimator's "
            "ranking, and say who gains only if the groups' effects differ."
        )
        order = np.argsort(-table["standardised"].abs().to_numpy(), kind="stable")
        draw = partial(_draw, level=self.level)
        table = table.iloc[order].reset_index(drop=True)
        shown = for_readers(table, columns, Naming(study, sample))
        findings.add(
            "profiles",
            table,
            caption,
            draw,
            title="Who is predicted to gain most, and who least",
            leads=True,
            shown=shown,
            headings=_HEADINGS,
            level=self.level,
            answer=_portrait(shown) if targeting.finds_differences else "",
        )
        return findings


def _portrait(table: pd.DataFrame) -> str:
    """The covariates that set the two groups apart by far the most."""
    sizes = table["standardised"].abs()
    telling = table[(table["p"] < 0.05) & (sizes > sizes.max() / 3)].head(MAX_NAMED)
    words = {True: ("less often", "more often"), False: ("lower", "higher")}
    named = [
        f"{r.variable} ({words[r.is_share][int(r.estimate > 0)]})" for r in telling.itertuples()
    ]
    return f"Those who gain most stand out in {', '.join(named)}." * bool(named)


class _Side:
    """The top or the bottom `share` of one split's ranking."""

    def __init__(self, ranking: Ranking, score: Score, share: float, is_top: int) -> None:
        def members(start: float, end: float) -> np.ndarray:
            span = (start, end) if is_top else (1 - end, 1 - start)
            return (ranking.excess(*span) + 1) * ranking.judged

        self.factor, self._near_cut = members(0, share), members(0.7 * share, 1.3 * share)
        self._score, self._judged = score, ranking.judged

    def mean(self, values: np.ndarray) -> Estimate:
        """Where the cut falls is uncertain too, so a row's influence is its distance from those
        at the cut, whom it displaces."""
        is_known, score = ~np.isnan(values), self._score
        mass, values = score.mass * is_known, np.nan_to_num(values)
        weight, near = (score.weight * mass * f for f in (self.factor, self._near_cut + 1e-9))
        mean, at_cut = weighted_mean(values, weight), weighted_mean(values, near)
        judged = score.weight * mass * self._judged
        influence = weight / weight.sum() * (values - at_cut) - judged / judged.sum() * (
            mean - at_cut
        )
        by_cluster = pd.Series(np.bincount(score.cluster, influence))
        sizes = np.bincount(score.cluster, weight)
        df = max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1)
        by_cluster *= np.sqrt(1 + 1 / df)
        return Estimate(mean, float(np.linalg.norm(by_cluster)), df, influence=by_cluster)


def _spread(values: np.ndarray, score: Score) -> float:
    return weighted_variance(np.nan_to_num(values), score.population * ~np.isnan(values)) ** 0.5


def _telling(
    columns: pd.DataFrame, sides: list[list[_Side]], score: Score, sample: Sample
) -> list[str]:
    """The columns in which the groups differ most, of those that describe enough units in each."""
    bottom, top = (np.mean([one.factor for one in side], axis=0) for side in sides)
    members = [one.factor * score.mass > 0 for side in sides for one in side]

    def gap(values: np.ndarray) -> float:
        weight = score.population * ~np.isnan(values)
        if not (weight.any() and (spread := _spread(values, score))):
            return 0.0
        values = np.nan_to_num(values)
        return abs((weight * (top - bottom)) @ (values - weighted_mean(values, weight))) / spread

    chosen = sorted(columns, key=lambda name: -gap(columns[name].to_numpy()))[:MAX_TERMS]

    def is_shareable(values: np.ndarray) -> bool:
        if not all((~np.isnan(values[rows])).any() for rows in members) or not _spread(
            values, score
        ):
            return False
        return not any(singles_out(values[f > 0], sample.cluster[f > 0]) for f in (bottom, top))

    return [name for name in chosen if is_shareable(columns[name].to_numpy())]


def _draw(figure: Figure, table: pd.DataFrame, level: float) -> None:
    table = table.head(MAX_DRAWN)
    figure.set_size_inches(6.4, 1.4 + 0.25 * len(table))
    axes, rows = figure.subplots(), np.arange(len(table))
    scale = (table["standardised"] / table["estimate"]).fillna(0)
    colours = np.where(table["estimate"] > 0, BLUE, ORANGE)
    axes.barh(rows, table["standardised"], color=colours, alpha=0.6)
    words = f"{level:.0%} interval"
    axes.hlines(rows, table["lower"] * scale, table["upper"] * scale, color="0.1", label=words)
    axes.axvline(0, color="0.2", linewidth=0.6)
    axes.set_yticks(rows, [short(name) for name in table["variable"]])
    xlabel = (
        "Those predicted to gain most, less those predicted to gain least\n(standard deviations)"
    )
    axes.set(xlabel=xlabel, ylim=(len(table) - 0.4, -0.6))
    axes.legend()
