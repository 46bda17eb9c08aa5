"""Time and peak memory of every feature, by API and by command, beside its fastest peer.

Usage: python benchmarks/features.py [--shapes NAME ...] [--rows N ...] [--only KIND_OR_NAME ...]
                                     [--ways api command peer] [--limit SECONDS] [--csv FILE]

Each measurement runs on one core in a fresh process, on the synthetic surveys of surveys.py. `api`
and `peer` are processor seconds without imports; `command` is the wall time of a whole run. A
measurement is stopped at --limit, and left out where a smaller size shows that it would be.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import catebench
import peers
import surveys
import workloads
from catebench.core.parallel import threads
from catebench.trees.warm_up import warm_up
from feature_peers import PEERS
from peers import seconds

WARM_UP_ROWS, START_UP_SECONDS = 400, 8


def measure(way, feature, shape, rows, folder):
    """Seconds and megabytes."""
    frame = surveys.shaped(shape, rows)
    if way == "peer":
        return PEERS[feature][1](frame, folder), None
    if way == "api":
        workloads.by_api(*feature, surveys.shaped(shape, WARM_UP_ROWS), folder)()
        used = seconds(workloads.by_api(*feature, frame, folder))
        return used, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    work, start = workloads.by_command(*feature, frame, folder), time.perf_counter()
    work()
    return time.perf_counter() - start, resource.getrusage(
        resource.RUSAGE_CHILDREN
    ).ru_maxrss / 1024


def _in_own_group(*arguments):
    os.setpgrp()
    with threads(1), warnings.catch_warnings(action="ignore"):
        return measure(*arguments)


def isolated(way, feature, shape, rows, files, limit):
    """A measurement, or the reason for none."""
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory(dir=files) as folder, context.Pool(1) as pool:
        worker = pool.apply(os.getpid)
        try:
            used, megabytes = pool.apply_async(
                _in_own_group, (way, feature, shape, rows, Path(folder))
            ).get(limit)
        except multiprocessing.TimeoutError:
            os.killpg(worker, signal.SIGKILL)
            return {"note": f"over {limit:g} s"}
        except catebench.Unsupported:
            return {"note": "does not apply"}
        except Exception as error:
            return {"note": f"failed: {error}"[:200]}
    return {"seconds": used, "megabytes": megabytes}


def series(way, feature, shape, options, files):
    previous = None
    for rows in sorted(options.rows):
        fixed = START_UP_SECONDS if way == "command" else 0.5
        if previous and (previous["seconds"] - fixed) * rows / previous["rows"] > options.limit:
            return
        result = isolated(way, feature, shape, rows, files, options.limit) | {"rows": rows}
        if "note" in result:
            yield result
            return
        if previous:
            decades = np.log10(rows / previous["rows"])
            result["growth"] = (result["seconds"] / previous["seconds"]) ** (1 / decades)
        yield (previous := result)


def described(results):
    words = []
    for one in results:
        memory = f"{one['megabytes']:5.0f} MB" if one.get("megabytes") else " " * 8
        words += [f"{one['rows']:>8,}:", one.get("note") or f"{one['seconds']:7.2f} s {memory}"]
    growth = [f"  x{one['growth']:.1f} at ten times the size" for one in results if "growth" in one]
    return " ".join(words + growth[-1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=surveys.SHAPES, choices=surveys.SHAPES)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 30_000, 300_000])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--ways", nargs="+", default=["api", "command", "peer"])
    parser.add_argument("--limit", type=float, default=120)
    parser.add_argument("--csv")
    options = parser.parse_args()
    if not peers.RSCRIPT:
        print(peers.NO_R)
    with threads(1):
        warm_up()
    chosen = [f for f in workloads.features() if not options.only or set(f) & set(options.only)]
    table = []
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as files:
            for feature in chosen:
                peer, run_peer = PEERS.get(feature, ("", None))
                for way in options.ways:
                    if way == "peer" and run_peer is None:
                        continue
                    results = list(series(way, feature, shape, options, files))
                    label = {
                        "shape": shape,
                        "feature": " ".join(feature),
                        "way": peer if way == "peer" else way,
                    }
                    print(
                        "{shape:10}{feature:28}{way:11}".format(**label) + described(results),
                        flush=True,
                    )
                    table += [label | result for result in results]
                if options.csv:
                    pd.DataFrame(table).to_csv(options.csv, index=False)


if __name__ == "__main__":
    main()
