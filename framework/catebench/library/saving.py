"""Write results to a folder. The command and the library both do it through this file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from catebench.core import reads
from catebench.core.errors import InputError
from catebench.core.fingerprint import fingerprint
from catebench.core.paths import shareable, without_paths
from catebench.core.sources import library_versions, own_code, plugin_versions
from catebench.core.version import VERSION
from catebench.display import comparison
from catebench.display.rendering import presentation_of
from catebench.display.report import sweep_files
from catebench.display.run_files import config_text, run_files
from catebench.display.tables import file_names
from catebench.evaluation.result import Result
from catebench.evaluation.settings import CellSettings
from catebench.evaluation.subject import Subject
from catebench.fitting.splits import DEFAULT_SPLITS
from catebench.results import format_1, own_files, stored
from catebench.results.gathering import gather
from catebench.results.own_files import Record
from catebench.results.provenance import source_of
from catebench.results.stored import FORMAT_VERSION, StoredSweep

_NEVER_RENAMED = ("metrics.json", "losses.npy")  # Programs read these by name.


@dataclass(frozen=True)
class Published:
    sweep: StoredSweep
    latest: list[str]  # the folders of the runs that were just added
    outdated: list[str]  # those of runs whose data have changed since
    others: list[str]  # those of all runs that the leaderboard leaves out
    report: Path
    exhibits: list[Path]  # the tables and figures that compare the runs
    notices: list[str]


def run_folder(out: Path, settings: CellSettings) -> Path:
    """More replications, splits or draws replace a finished run. Fewer go beside it."""
    record = stored.read_record(out / settings.folder / "run.json") or {}
    if record.get("status") == "finished" and has_more(record.get("counts", {}), settings.counts):
        return out / f"{settings.folder}-{fingerprint(settings.counts)[:4]}"
    return out / settings.folder


def has_more(counts: dict[str, int | None], other: dict[str, int | None]) -> bool:
    """Whether any count may be above the other's. None is a default number of splits."""
    pairs = [(count, other.get(key)) for key, count in counts.items() if count != other.get(key)]
    return any(
        (DEFAULT_SPLITS if own is None else own) > (1 if theirs is None else theirs)
        for own, theirs in pairs
    )


def current_record(out: Path, settings: CellSettings) -> Record | None:
    """The stored run's record, if it answers these settings and its results are as written."""
    folder = run_folder(out, settings)
    record = stored.read_record(folder / "run.json")
    if record is None or record.get("key") != settings.key or "pending" in record:
        return None
    for name, entry in record["files"].items():
        is_for_editing = name.startswith("paper/") and (folder / entry["name"]).exists()
        if not (is_for_editing or own_files.intact(folder, record, name)):
            return None
    return record if reads.are_current(record["reads"]) else None


def is_complete(out: Path, settings: CellSettings) -> bool:
    """Failures are not cached: a cell that failed, even in part, runs again."""
    record = current_record(out, settings)
    if record is None or record["status"] == "skipped":
        return record is not None
    return not record["reason"] and (
        "cate.csv" in record["files"] or not settings["store_predictions"]
    )


def mark_outdated(out: Path, settings: CellSettings) -> None:
    """Let a stored run no longer answer for these settings, until it is written again."""
    if (record := current_record(out, settings)) is not None:
        with own_files.locked(out):
            path = run_folder(out, settings) / "run.json"
            own_files.write_record(out, path, record | {"key": None})


def save_run(
    out: Path,
    settings: CellSettings,
    result: Result,
    files_read: reads.Reads | None = None,
    commit: str = "",
) -> tuple[Result, list[str]]:
    """The result as it was stored, and what the user should know of the writing.

    Only a sweep knows the `files_read`. Without them the run never answers for a later command.
    `commit` is that of the user's own repository.
    """
    result = replace(result)
    files, captions, figures = run_files(result)
    files["config.yaml"] = config_text(settings.as_experiment()).encode()
    record = run_record(settings, result) | {
        "tables": captions,
        "figures": figures,
        "commit": commit,
    }
    record |= {"key": None if files_read is None else settings.key, "reads": files_read or {}}
    with own_files.locked(out):
        path = run_folder(out, settings) / "run.json"
        old = stored.read_record(path)
        return result, own_files.write_files(out, path, old, record, files, _NEVER_RENAMED)


def run_record(settings: CellSettings, result: Result) -> Record:
    """What `run.json` says of a run, apart from its files."""
    study = settings.study
    outside = {k: v for module in settings.modules for k, v in plugin_versions(module).items()}
    return {
        "format_version": FORMAT_VERSION,
        "status": result.status,
        "reason": without_paths(settings.masked(result.reason)),
        "notes": [without_paths(settings.masked(note)) for note in result.findings.notes],
        "has_lost_parts": result.has_lost_parts,
        "counts": settings.counts,
        "parameters": shareable(settings.flat | dict(settings.shown)),
        "experiment": shareable(settings.as_experiment()),
        "contest": settings.contest,
        "draws": result.draws,
        "source": source_of(settings.flat, study),
        "data_settings": settings.data_settings,
        "data_title": shareable(settings.masked(str(study.title))) if study else "",
        "data_hash": study.sample.data_hash if study else "",
        "left_out": {reason: int(count) for reason, count in result.left_out.items()},
        "synthetic": result.subject.synthetic,
        "subject": asdict(_masked(result.subject, settings)),
        "presentations": {
            stem: presentation_of(result.findings, name)
            for name, stem in file_names(result.findings.names).items()
        },
        "is_monte_carlo": settings.is_monte_carlo,
        "is_simulated": bool(settings.design.is_simulated),
        "versions": outside | {"catebench": VERSION, **library_versions()},
        "started": result.started,
        "ended": result.ended,
    }


def _masked(subject: Subject, settings: CellSettings) -> Subject:
    outcome, treatment = map(settings.masked, (subject.outcome, subject.treatment))
    caveats = [*map(settings.masked, subject.caveats)]
    return replace(subject, outcome=outcome, treatment=treatment, caveats=caveats)


def publish(out: Path, name: str | None, cells: Sequence[CellSettings]) -> Published:
    """Add saved runs to the folder's leaderboard and report. Without any, those are made anew."""
    with own_files.locked(out):
        empty: Record = {"format_version": FORMAT_VERSION, "runs": [], "others": [], "data": {}}
        old = stored.read_sweep_record(out) or empty | {"name": name, "files": {}}
        latest = [run_folder(out, settings).name for settings in cells]
        gathered, notices = gather(out, old, latest), []
        if not gathered.shown:
            raise InputError(f"'{out}' holds no whole sweep. Run the sweep again.")
        sweep = StoredSweep(out, name or old["name"], stored.side_by_side(gathered.shown))
        basis = fingerprint(sweep.content_hash, own_code(False))
        is_current = cells and old.get("basis") == basis
        files = (is_current and own_files.read_files(out, old)) or sweep_files(sweep)
        if old["format_version"] == 1:
            entries = (stored.load_run(out, entry) for entry in old["runs"])
            has_ks = any(run and "ks_max" in run.metrics for run in entries)
            old, notice = format_1.take_over(out, old, has_ks)
            notices.append(notice)
        old = old | {"format_version": FORMAT_VERSION}
        runs = [
            {"folder": run.folder.name, "labels": run.labels, "contest": run.record["contest"]}
            for run in sweep.runs
        ]
        new = empty | {"name": sweep.name, "runs": runs, "basis": basis}
        new |= {"others": gathered.others, "data": gathered.data}
        notices += own_files.write_files(out, out / "sweep.json", old, new, files)
        written = stored.read_sweep_record(out) or {}
        paths = {name: path for name in files if (path := own_files.intact(out, written, name))}
    if gathered.dropped:
        notices.append(
            f"{gathered.dropped} earlier runs are about other data, or are damaged, and have left "
            f"the leaderboard and the report. Their folders stay in {out}."
        )
    others = [entry["folder"] for entry in gathered.others]
    exhibits = [path for name, path in paths.items() if name.startswith(comparison.STEMS)]
    report = paths.get("report.html", out)
    return Published(sweep, latest, gathered.outdated, others, report, exhibits, notices)


def rebuild(out: Path | None) -> Published:
    """The leaderboard and the report again, from the stored runs; by default the latest's."""
    if out is None:
        sweeps = [*Path().glob("sweep.json"), *Path("results").glob("*/sweep.json")]
        if not sweeps:
            raise InputError("There is no sweep in results/. Type: catebench report FOLDER")
        out = max(sweeps, key=lambda path: path.stat().st_mtime).parent
    if stored.read_sweep_record(out) is None:
        raise InputError(f"'{out}' holds no sweep. Name the folder that has sweep.json.")
    return publish(out, None, [])
