"""What tells each run from the others beside it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

Labels = dict[str, Any]

_NAMED = ("estimator", "covariates", "design")
_PLUGINS = ("data", "estimator", "nuisance", "design")
# These change the draws or the fit. Any other setting changes only the analyses.
_OF_THE_FIT = (*_PLUGINS, "seed", "replications")


def run_title(labels: Labels) -> str:
    return " | ".join(str(v) if key in _NAMED else f"{key}={v}" for key, v in labels.items())


def labels_of(runs: Sequence[dict[str, Any]]) -> list[Labels]:
    """From each run's settings: its estimator, covariates and design, and whatever else varies."""
    labels = [{key: run[key] for key in _NAMED} for run in runs]
    for own, run in zip(labels, runs, strict=True):
        own["estimator"] = run.get("label", own["estimator"])

    def add_where_it_varies(key: str, group: Callable[[int], Hashable]) -> None:
        groups, values = [group(index) for index in range(len(runs))], defaultdict(set)
        for name, run in zip(groups, runs, strict=True):
            values[name].add(str(run.get(key)))
        for name, own, run in zip(groups, labels, runs, strict=True):
            if (
                len(values[name]) > 1
                and run.get(key) is not None
                and key not in run.get("tuned", ())
            ):
                own[key] = run[key]

    def same_plugin(key: str) -> Callable[[int], Hashable]:
        """A plugin's setting is compared within that plugin, and any other within a design."""
        owner = key.partition(".")[0] if "." in key else "design"
        label = "label" if owner == "estimator" else owner
        return lambda index: (runs[index].get(owner), runs[index].get(label))

    keys = [key for key in dict.fromkeys(k for run in runs for k in run) if key not in _NAMED]
    for key in keys:
        if key.partition(".")[0] in _OF_THE_FIT:
            add_where_it_varies(key, same_plugin(key))
    for key in keys:
        if key.partition(".")[0] not in (*_OF_THE_FIT, "label", "tuned", "store_predictions"):
            add_where_it_varies(key, lambda index: run_title(labels[index]))
    return labels
