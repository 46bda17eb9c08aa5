"""The exact policy tree's time and reward, beside fastpolicytree's.

Usage: python benchmarks/policy_trees.py [--fpt PROGRAM]

PROGRAM is the `fpt` that `make` builds in jcussens/tailoring. Its time includes reading a file.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import catebench

# Rows, columns, values a column (0 for continuous) and depth.
CASES = [(10_000, 40, 2, 3), (3000, 10, 12, 3), (10_000, 20, 0, 3), (100_000, 50, 0, 2)]


def case(rows, columns, values):
    rng = np.random.default_rng(1)
    x = rng.integers(values, size=(rows, columns)) if values else rng.random((rows, columns))
    rewards = rng.standard_normal((rows, 2))
    rewards[:, 1] += 0.3 * ((x[:, 0] > x.mean()) ^ (x[:, 1] > x.mean())) - 0.15
    return pd.DataFrame(x).add_prefix("x"), rewards


def peer(program, x, rewards):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.txt"
        x.assign(first=rewards[:, 0], second=rewards[:, 1]).to_csv(path, sep=" ", index=False)
        start = time.perf_counter()
        printed = subprocess.run([program, path, "2"], capture_output=True, text=True).stdout
        seconds = time.perf_counter() - start
    return {
        "peer seconds": seconds,
        "peer reward": float(re.findall(r"Reward: (\S+)", printed)[-1]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fpt")
    options, found = parser.parse_args(), {}
    catebench.policy_tree(*case(50, 3, 4), depth=3)
    for rows, columns, values, depth in CASES:
        x, rewards = case(rows, columns, values)
        start = time.perf_counter()
        tree = catebench.policy_tree(x, rewards, depth)
        row = {"seconds": time.perf_counter() - start}
        row["reward"] = rewards[np.arange(rows), tree.predict(x)].sum()
        row |= peer(options.fpt, x, rewards) if options.fpt and values else {}
        found[f"{rows:,} x {columns}, {values or 'all'} values, depth {depth}"] = row
    print(pd.DataFrame(found).T.round(3).to_string())


if __name__ == "__main__":
    main()
