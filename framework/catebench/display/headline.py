"""What a study found, in sentences. Each function takes the leaderboard's finished rows."""

import pandas as pd

from catebench.display.tables import cell_text
from catebench.stats.averages import critical_value

_FLOORS = ("constant", "zero")


def effect_sentences(finished: pd.DataFrame) -> list[str]:
    best = finished.iloc[0]
    effect = f"{cell_text(best['ate'])} (standard error {cell_text(best['ate_se'])})"
    return [f"The average effect is {effect}.", *_heterogeneity(finished)]


def _heterogeneity(finished: pd.DataFrame) -> list[str]:
    tested = finished[~finished["estimator"].isin(_FLOORS)]
    if "calibration_p" not in tested or tested["calibration_p"].isna().all():
        return []
    p = min(tested["calibration_p"].min() * len(tested), 1)
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    adjusted = f", adjusted for {len(tested)} estimators" * (len(tested) > 1)
    found = "The effect differs between units" if p < 0.05 else "No heterogeneity was detected"
    return [f"{found} (held-out calibration test, {shown}{adjusted})."]


def against_constant(finished: pd.DataFrame, criterion: str, is_monte_carlo: bool) -> list[str]:
    rivals = finished[~finished["estimator"].isin(_FLOORS)]
    key = "cate_mse_diff" if criterion == "cate_mse" else "score_mse_diff"
    if rivals.empty or f"{key}_se" not in rivals or rivals[f"{key}_se"].isna().all():
        return []
    units = rivals["replications" if is_monte_carlo else "n_clusters"].min()
    critical = critical_value(1 - 0.1 / len(rivals), units)
    winners = rivals[rivals[key] + critical * rivals[f"{key}_se"] < 0]
    if winners.empty:
        return ["No estimator clearly beats a constant effect."]
    if len(winners) == len(rivals) > 1:
        return ["All the estimators of heterogeneity beat a constant effect."]
    return [f"Better than a constant effect: {', '.join(winners['name'])}."]
