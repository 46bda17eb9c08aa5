"""What a contest and its runs are called, and their notes."""

from catebench.results.labels import run_title
from catebench.results.stored import StoredRun

_IDLE = " does not apply."
# These run unasked, and often have nothing to show. The run's own note still says so.
_NOT_NEWS = tuple(f"The analysis '{name}' does not apply." for name in ("model", "curves"))


def heading(runs: list[StoredRun]) -> str:
    record = runs[0].record
    shared = {k: v for k, v in runs[0].labels.items() if k not in ("estimator", "covariates")}
    shared = {k: v for k, v in shared.items() if all(run.labels.get(k) == v for run in runs)}
    if record["is_monte_carlo"]:
        shared.pop("replications", None)
    design = run_title(shared)
    title, subject = record["data_title"], runs[0].subject
    if not (title or record["is_monte_carlo"]) and subject.outcome:
        title = f"The effect of {subject.treatment} on {subject.outcome}"
    parts = [title, f"design {design}" * (design != "observed" or not title)]
    if record["is_monte_carlo"]:
        seeds = f" with each of {len(runs[0].folders)} seeds" * (len(runs[0].folders) > 1)
        parts.append(f"{record['parameters']['replications']} replications{seeds}")
    synthetic = any(run.record["synthetic"] for run in runs)
    return ", ".join(filter(None, parts)) + " (synthetic outcomes)" * synthetic


def names(runs: list[StoredRun]) -> list[str]:
    """Each run's estimator, with whatever else tells it from the others.

    A run that is repeated with other analyses is the same fit, and has the same name.
    """
    keys = {key for run in runs for key in run.labels} - {"estimator", "analyses"}
    varying = {key for key in keys if len({str(run.labels.get(key)) for run in runs}) > 1}
    details = [run_title({k: v for k, v in run.labels.items() if k in varying}) for run in runs]
    return [
        f"{run.labels['estimator']} ({detail})" if detail else run.labels["estimator"]
        for run, detail in zip(runs, details, strict=True)
    ]


def notes(runs: list[StoredRun]) -> list[str]:
    """Each note once, with the runs that it is about."""
    grouped: dict[str, list[str]] = {}
    everyone = names(runs)
    for name, run in zip(everyone, runs, strict=True):
        reason = run.record["reason"]
        if "traceback.txt" in run.record.get("files", ()):
            reason += f" See {run.folder.name}/traceback.txt."
        for note in filter(None, [reason, *run.record["notes"]]):
            if not note.startswith(_NOT_NEWS):
                grouped.setdefault(note, []).append(name)
    idle = {note: named for note, named in grouped.items() if _IDLE in note}
    for note in idle:
        alike = [named for other, named in idle.items() if _before(other) == _before(note)]
        if sum(map(len, alike)) < len(runs):  # Another run has its tables.
            del grouped[note]
    left_out = [
        f"{count:,} rows {why}" for why, count in runs[0].record["left_out"].items() if count
    ]
    return [f"Left out: {'; '.join(left_out)}."] * bool(left_out) + [
        note if set(named) == set(everyone) else f"{', '.join(dict.fromkeys(named))}: {note}"
        for note, named in grouped.items()
    ]


def _before(note: str) -> str:
    return note.partition(_IDLE)[0]
