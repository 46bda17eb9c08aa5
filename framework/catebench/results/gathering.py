"""Which of a folder's runs share its leaderboard and its report.

Runs accumulate while they are about the same data. Runs on another file, or on an earlier state of
the same one, keep their subfolders and return to the leaderboard when their data do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from catebench.results.own_files import Record
from catebench.results.stored import StoredRun, load_run, read_sweep_record

_UNKNOWN = "unknown"


@dataclass(frozen=True)
class Gathered:
    shown: list[StoredRun]
    outdated: list[str]  # the folders of runs whose data have changed since
    others: list[dict[str, str]]  # the entries of all runs that are not shown
    data: dict[str, str]  # for each way of asking for data, the hash of what that last gave
    dropped: int  # how many were shown before, and are not now


def gather(out: Path, record: Record, folders: Sequence[str]) -> Gathered:
    """Add the runs in `folders` to those that `record`, the content of `sweep.json`, lists."""
    listed = [*({"folder": name} for name in folders), *record["runs"], *record["others"]]
    entries = {entry["folder"]: entry for entry in listed if (out / entry["folder"]).exists()}
    runs = {name: run for name, entry in entries.items() if (run := load_run(out, entry))}
    new = [runs[name].record for name in folders if name in runs and runs[name].record["source"]]
    earlier = {entry["folder"] for entry in record["runs"]} & runs.keys()

    hashes = {run["data_hash"] for run in new}
    sources = {run.record["source"] for run in runs.values() if run.record["data_hash"] in hashes}
    before = {runs[name].record["source"] for name in earlier}
    if not new or sources & before:
        sources |= before
    data = _latest_data(record["data"], new, [run.record for run in runs.values()])

    outdated = [
        name
        for name, run in runs.items()
        if data.get(run.record["data_settings"]) not in (None, run.record["data_hash"])
    ]
    sources.add(None)  # A synthetic design uses no data, and may stand beside any.
    shown = {n: run for n, run in runs.items() if run.record["source"] in sources}
    shown = {name: run for name, run in shown.items() if name not in outdated}
    others = [entry for name, entry in entries.items() if name not in shown]
    dropped = {entry["folder"] for entry in record["runs"]} & entries.keys() - shown.keys()
    return Gathered([*shown.values()], outdated, others, data, len(dropped))


def _latest_data(data: dict[str, str], new: list[Record], runs: list[Record]) -> dict[str, str]:
    """A file that has changed for one choice of roles is taken to have changed for all."""
    known = [run for run in new if data.get(run["data_settings"], _UNKNOWN) != _UNKNOWN]
    changed = {run["source"] for run in known if data[run["data_settings"]] != run["data_hash"]}
    unsure = {run["data_settings"] for run in runs if run["source"] in changed} - {None}
    latest = {run["data_settings"]: run["data_hash"] for run in new}
    return data | dict.fromkeys(sorted(unsure), _UNKNOWN) | latest


def holds_other_data(out: Path, sources: set[str | None], hashes: set[str]) -> bool:
    """Whether the folder's leaderboard is about data, and none of them are these."""
    entries = (read_sweep_record(out) or {}).get("runs", [])
    has_data = False
    for entry in entries:
        if (run := load_run(out, entry)) and run.record["source"]:
            if run.record["source"] in sources or run.record["data_hash"] in hashes:
                return False
            has_data = True
    return has_data and bool(sources)
