"""The average effect in sentences, from a run's metrics."""

from collections.abc import Mapping

from catebench.display.numbers import fixed, percent, steady_decimals
from catebench.evaluation.subject import Subject
from catebench.inference.estimands import ESTIMANDS, identified

Metrics = Mapping[str, float]
_FEW_DF = 20
_WHO = {"ate": "", "att": ", among the treated,", "ato": ", where the arms overlap,"}


def effect_sentences(metrics: Metrics, subject: Subject) -> list[str]:
    """The numbers are as the table `averages` prints them."""
    of_what = f" of {subject.treatment} on {subject.outcome}" * bool(subject.outcome)
    if "first_stage" in metrics:
        quote = _quotes(metrics, ["late", "itt", "first_stage"])
        moved = f"The instrument moves the share treated by {quote['first_stage']}"
        if "late" not in metrics:
            return [f"{moved}, which is too weak to estimate an effect on compliers."]
        lines = [f"The average effect{of_what}, among compliers, is {quote['late']}.", f"{moved}."]
        method = "The effect on compliers is the ratio of two doubly robust estimates"
    else:
        name = _leading(metrics)
        lines = [f"The average effect{of_what}{_WHO[name]} is {_quotes(metrics, ESTIMANDS)[name]}."]
        method = "It is a doubly robust estimate, adjusted for the covariates"
    method += ", with errors by cluster" * (metrics["n_clusters"] < metrics["n_rows"])
    units = " The outcome is 0 or 1, so its effect is a change in a share." * subject.is_binary
    return [*lines, f"{method}.{units}" + " Lower is better." * (subject.better == "lower")]


def cautions(metrics: Metrics, subject: Subject) -> list[str]:
    lines, has_instrument = [], "first_stage" in metrics
    if subject.outcome and not subject.is_random:
        cause = "instrument" if has_instrument else "treatment"
        lines.append(
            f"The {cause} was not declared random. Unless it was, the estimates are causal only if "
            "the covariates hold all that affects both it and the outcome."
        )
    if has_instrument:
        lines.append("The instrument must affect the outcome through the treatment alone.")
    name = "late" if has_instrument else _leading(metrics)
    if name not in ("ate", "late"):
        lines.append(
            "The data do not identify the effect on everyone: too many units have next to no "
            "counterparts in the other arm."
        )
    if metrics.get(f"{name}_df", _FEW_DF) < _FEW_DF:
        lines.append(
            "A few units or clusters carry much of the estimate, so its interval is wider than "
            "two standard errors each way."
        )
    return lines + _attrition(metrics)


def _leading(metrics: Metrics) -> str:
    # Results of format 1 count the bounded propensities only.
    clipped = metrics["n_clipped"] / metrics["n_rows"]
    return identified({"ate_unsupported": clipped, "att_unsupported": 0, **metrics})


def _quotes(metrics: Metrics, names: Mapping[str, object] | list[str]) -> dict[str, str]:
    quotes, errors = {}, [metrics.get(f"{name}_se") for name in names]
    for name, decimals in zip(names, steady_decimals(errors), strict=True):
        ends = ("", "_se", "_lower", "_upper")
        value, error, lower, upper = (fixed(metrics.get(name + end), decimals) for end in ends)
        interval = f"95% interval {lower} to {upper}; " * bool(lower)  # Format 1 has none.
        quotes[name] = f"{value} ({interval}standard error {error})"
    return quotes


def _attrition(metrics: Metrics) -> list[str]:
    if "lee_lower" not in metrics:
        return []
    treated, control = metrics["missing_treated"], metrics["missing_control"]
    lost = (
        f"{percent(treated)} of the treated and {percent(control)} of the controls lack an outcome"
    )
    if not (treated and control):
        arm = "controls" if control else "treated units"
        lost = f"Only {arm} were lost ({percent(max(treated, control))} of them lack an outcome)"
    names = "lee_lower", "lee_upper"
    decimals = steady_decimals(metrics.get(f"{name}_se") for name in names)
    bounds = " to ".join(map(fixed, (metrics[name] for name in names), decimals, strict=True))
    effect = "the instrument's effect" if "first_stage" in metrics else "the effect"
    return [f"{lost}, which can bias the estimate. Lee's bounds on {effect} are {bounds}."]
