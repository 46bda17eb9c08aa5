"""Synthetic surveys in several shapes, laid out like the cases of cases.py, with weights in `w`."""

import numpy as np
import pandas as pd

from catebench.core.randomness import generator


def survey(rows, numbers=8, dummies=0, levels=(), missing=0.0, weighted=False, periods=1):
    rng = generator(0, "survey", rows)
    person = np.arange(rows) // periods
    frame = pd.DataFrame(rng.lognormal(0, 0.7, (rows, numbers)).round(3)).add_prefix("x")
    for index, share in enumerate(rng.uniform(0.02, 0.5, dummies)):
        frame[f"has{index}"] = 1 * (rng.random(rows) < share)[person]
    d = 1 * (rng.random(rows) < 0.2 + 0.3 * (frame["x0"] > 1))
    y = frame["x0"] + d * np.log(frame["x1"]) + rng.standard_normal(rows)
    y += frame.filter(like="has").iloc[:, :3].sum(axis=1)
    for index, count in enumerate(levels):
        level = rng.integers(0, count, rows)[person]
        frame[f"group{index}"] = pd.Series(level).map("level {}".format)
        y += 0.3 * rng.standard_normal(count)[level]
    for name in frame.filter(like="x").columns[2:]:
        frame[name] = frame[name].mask(rng.random(rows) < missing)
    roles = {"w": rng.uniform(0.5, 2, rows)} if weighted else {}
    return frame.copy().assign(d=d, y=y, **roles, **({"id": person} if periods > 1 else {}))


SHAPES = {
    "messy": {"dummies": 15, "levels": [20], "missing": 0.1, "weighted": True, "periods": 3},
    "wide": {"numbers": 200},
    "dummies": {"numbers": 3, "dummies": 60},
    "levels": {"numbers": 4, "levels": [12, 50, 200]},
    "missing": {"numbers": 15, "missing": 0.3},
    "weighted": {"numbers": 5, "weighted": True},
    "clustered": {"numbers": 6, "dummies": 6, "periods": 20},
}


def shaped(shape, rows):
    return survey(rows, **SHAPES[shape])


def roles(frame):
    optional = {"cluster": "id", "weight": "w"}
    present = {role: column for role, column in optional.items() if column in frame}
    return {"outcome": "y", "treatment": "d", "covariates": "all", **present}
