"""The command `catebench predict`."""

import argparse
import sys
import warnings
from itertools import count
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from catebench.core.errors import InputError
from catebench.library.predicting import predict_with, run_in
from catebench.results.csv_text import as_csv
from catebench.results.provenance import data_name


def predict(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    parser.add_argument("folder", type=_path, help="the run's folder")
    parser.add_argument("file", type=_path, help="the new rows; they need the covariates only")
    parser.add_argument("--data", type=_path, help="the study's own file, if it has moved")
    parser.add_argument("--out", type=_path, help="by default, a new file in the run's folder")
    options = parser.parse_args(arguments)
    folder, stem = run_in(options.folder)[0], f"effects-{data_name({'path': options.file})}"
    if options.out and options.out.exists():
        raise InputError(f"'{options.out}' exists already. Move it, or give another --out.")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        table = predict_with(folder, options.file, options.data, None, _read_config)
    for message in dict.fromkeys(str(one.message) for one in caught if one.category is UserWarning):
        print(f"catebench: {message}", file=sys.stderr)
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}.csv" for number in count(1))
    out = options.out or next(path for path in names if not path.exists())
    with out.open("x", encoding="utf-8", newline="") as file:
        file.write(as_csv(table))
    if "noise_lower" in table:
        print("This estimator's errors leave out its bias. For intervals, use estimator=stacked.")
    print(f"Effects for {len(table):,} rows are in {out}")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _read_config(path: Path) -> Any:
    try:
        return OmegaConf.to_container(OmegaConf.load(path), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve '{path}': {str(error).splitlines()[0]}") from error
