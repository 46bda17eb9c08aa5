"""What a study found, in sentences. Each function takes the leaderboard's finished rows."""

import pandas as pd

from catebench.display.tables import cell_text
from catebench.inference.estimands import ESTIMANDS, identified
from catebench.stats.averages import combined_p, critical_value

_FLOORS = ("constant", "zero")
_ENOUGH_REPLICATIONS = 10  # for a share to be worth a sentence


def effect_sentences(finished: pd.DataFrame) -> list[str]:
    best = finished.iloc[0].dropna()
    return [*_average(best), *_attrition(best), *_heterogeneity(finished)]


def _average(row: pd.Series) -> list[str]:
    if "first_stage" in row:
        return _on_compliers(row)
    # Results of format 1 have no intervals, and count the bounded propensities only.
    shares = {"ate_unsupported": row["n_clipped"] / row["n_rows"], "att_unsupported": 0, **row}
    name = identified(shares)
    error = f"standard error {cell_text(row.get(f'{name}_se'))}"
    if f"{name}_lower" in row:
        error += (
            f"; 95% interval {cell_text(row[f'{name}_lower'])} to {cell_text(row[f'{name}_upper'])}"
        )
    lines = [f"The {ESTIMANDS[name].words} is {cell_text(row[name])} ({error})."]
    if name != "ate":
        lines.append(
            f"The data do not identify the effect on everyone: {shares['ate_unsupported']:.0%} of "
            "the population have next to no counterparts in the other arm."
        )
    return lines


def _on_compliers(row: pd.Series) -> list[str]:
    moved = f"The instrument moves the share treated by {cell_text(row['first_stage'])}"
    moved += f" (standard error {cell_text(row['first_stage_se'])})"
    if "late" not in row:
        return [f"{moved}, which is too weak to estimate an effect on compliers."]
    interval = f"95% interval {cell_text(row['late_lower'])} to {cell_text(row['late_upper'])}"
    error = f"standard error {cell_text(row['late_se'])}"
    return [
        f"The average effect on compliers is {cell_text(row['late'])} ({error}; {interval}).",
        f"{moved}.",
    ]


def _attrition(row: pd.Series) -> list[str]:
    if "lee_lower" not in row:
        return []
    treated, control = row["missing_treated"], row["missing_control"]
    lost = f"{treated:.1%} of the treated and {control:.1%} of the controls lack an outcome"
    if not (treated and control):
        arm = "controls" if control else "treated units"
        lost = f"Only {arm} were lost ({max(treated, control):.1%} of them lack an outcome)"
    bounds = f"{cell_text(row['lee_lower'])} to {cell_text(row['lee_upper'])}"
    effect = "the instrument's effect" if "first_stage" in row else "the effect"
    return [f"{lost}, which can bias that estimate. Lee's bounds on {effect} are {bounds}."]


def _heterogeneity(finished: pd.DataFrame) -> list[str]:
    key = next((k for k in ("heterogeneity_p", "calibration_p") if k in finished), None)
    if key is None or (p_values := finished[key].dropna()).empty:
        return []
    p = combined_p(p_values) if len(p_values) > 1 else p_values.iloc[0]
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    test = "held-out calibration test, " * (key == "calibration_p")
    combined = f", combined over {len(p_values)} runs" * (len(p_values) > 1)
    found = "The effect differs between units" if p < 0.05 else "No heterogeneity was detected"
    return [f"{found} ({test}{shown}{combined})."]


def inference_sentences(finished: pd.DataFrame) -> list[str]:
    """How the intervals and the test fared in a Monte Carlo, for the leading estimator."""
    best = finished.iloc[0].dropna()
    if "group_coverage" not in best or best["replications"] < _ENOUGH_REPLICATIONS:
        return []
    return [
        f"With {best['name']}, 95% intervals covered the average effect in "
        f"{best['ate_coverage']:.0%} of the replications, and group effects in "
        f"{best['group_coverage']:.0%}. The 5% test of heterogeneity rejected in "
        f"{best['heterogeneity_rejects']:.0%}."
    ]


def against_constant(finished: pd.DataFrame, criterion: str, is_monte_carlo: bool) -> list[str]:
    rivals = finished[~finished["estimator"].isin(_FLOORS)]
    key = "cate_mse_diff" if criterion == "cate_mse" else "score_mse_diff"
    if rivals.empty or f"{key}_se" not in rivals or rivals[f"{key}_se"].isna().all():
        return []
    df = rivals["replications" if is_monte_carlo else "n_clusters"].min() - 1
    df = min(df, rivals["ate_df"].min()) if "ate_df" in rivals and not is_monte_carlo else df
    critical = critical_value(1 - 0.1 / len(rivals), df)
    winners = rivals[rivals[key] + critical * rivals[f"{key}_se"] < 0]
    if winners.empty:
        return ["No estimator clearly beats a constant effect."]
    if len(winners) == len(rivals) > 1:
        return ["All the estimators of heterogeneity beat a constant effect."]
    return [f"Better than a constant effect: {', '.join(winners['name'])}."]
