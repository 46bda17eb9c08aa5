"""The `catebench` command. Each subcommand imports only what it needs, to start quickly."""

import argparse
import io
import os
import sys
from contextlib import nullcontext
from pathlib import Path

from catebench.core.errors import InputError
from catebench.core.wording import command_line
from catebench_experiments.processes import collect_rarely

HELP = """\
Who gains from a treatment, and which estimator of conditional effects to trust.

usage: catebench [--multirun] KEY=VALUE...   run one cell, or a sweep
       catebench list [NAME]                 what is registered, or the settings of one
       catebench ui [--port PORT]            open MLflow on the runs in this folder
       catebench report [FOLDER]             rebuild report.html from stored results
       catebench predict RUN_FOLDER FILE     effects and the rule's choice for new people
       catebench check NAME                  test an estimator against the interface

examples:
  catebench experiment=quickstart
  catebench data=file data.path=study.dta data.outcome=y data.treatment=d data.covariates=all
  catebench --multirun data=nsw estimator=constant,tree,causal_forest design=observed,empirical

keys:
  experiment     quickstart, monte_carlo, jobs_first or college
  data, estimator, nuisance, design   a plugin's name; its settings are data.KEY and so on
  covariates     a covariate set: all, each, or one named by data.sets.NAME=[...]
  analyses       a list, such as [effects,ks,matching]
  measures       what scores each replication: [pehe,policy_risk,inference]
  replications   how often a Monte Carlo design draws new data
  splits         how often the folds are redrawn for inference, from 1 to 100
  seed, bootstrap                     whole numbers
  out            the results folder; running the same command again does only what is missing
  force          true fits everything again

options:
  -m, --multirun     sweep over comma-separated values
  --cfg job          print each cell's settings and stop
  --config-dir DIR   look for experiment/NAME.yaml in DIR too

Hydra's other options work too: --cfg hydra, --resolve, --info, --config-name and --hydra-help.
hydra/sweeper=optuna tunes an estimator. For tab completion: eval "$(catebench -sc install=bash)"
"""


@command_line()
def main(arguments: list[str] | None = None) -> None:
    # Cells and trees share out the cores; the numerical libraries must not claim them again.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may lack a name's letters.
    try:
        sys.exit(_dispatch(sys.argv[1:] if arguments is None else arguments))
    except InputError as error:
        print(f"catebench: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.exit(1)
    except OSError as error:
        cure = "Finished fits are kept: mend that, and run the same command again."
        print(f"catebench: {error}. {cure}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("\ncatebench: stopped. The same command picks up from here.", file=sys.stderr)
        sys.exit(130)


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(HELP, end="")
        return 0
    command, rest = arguments[0], arguments[1:]
    parser = argparse.ArgumentParser(prog=f"catebench {command}")
    match command:
        case "list":
            from catebench_experiments.cli.listing import show

            parser.add_argument("name", nargs="?")
            show(parser.parse_args(rest).name)
            return 0
        case "ui":
            from catebench_experiments.tracking.ui import serve

            parser.add_argument("--port", type=int, default=5000)
            parser.add_argument("--no-browser", action="store_true")
            options = parser.parse_args(rest)
            return serve(options.port, not options.no_browser)
        case "report":
            from catebench.library.saving import rebuild

            parser.add_argument("folder", nargs="?", help="by default the latest in results/")
            folder = parser.parse_args(rest).folder
            published = rebuild(folder and Path(folder.removeprefix("out=")).expanduser())
            for notice in published.notices:
                print(f"catebench: {notice}", file=sys.stderr)
            print(published.report)
            return 0
        case "predict":
            from catebench_experiments.cli.predicting import predict

            predict(parser, rest)
            return 0
        case "check":
            parser.add_argument("name")
            return _check(parser.parse_args(rest).name)
    return _sweep(arguments)


def _check(name: str) -> int:
    from catebench.library.estimator_checks import run_checks

    failed = False
    for outcome in run_checks(name):
        print(f"{outcome.status:8}{outcome.name}{': ' * bool(outcome.message)}{outcome.message}")
        failed |= outcome.status == "FAILED"
    return int(failed)


def _sweep(arguments: list[str]) -> int:
    if {"-sc", "--shell-completion", "--hydra-help"} & set(arguments):
        from catebench_experiments.cli.showing import complete

        complete(arguments)
        return 0
    options = _sweep_options(arguments)
    if options.help or options.version:
        from catebench import __version__

        print(HELP if options.help else f"catebench {__version__}")
        return 0

    from catebench_experiments.tracking.background import Logger

    with nullcontext() if options.cfg or options.info else Logger() as logger:
        from catebench_experiments.cli import showing, sweep
        from catebench_experiments.sweeps.composing import Composer

        composer = Composer(
            options.overrides, options.multirun, options.config_dir, options.config_name
        )
        if logger is not None:
            return sweep.run_sweep(composer, logger)
        if options.cfg == "job" and not options.package:
            showing.show_cells(composer, options.resolve)
        else:
            given = {name: getattr(options, name) for name in ("cfg", "info", "package")}
            flags = [f"--{name}={value}" for name, value in given.items() if value]
            showing.ask_hydra(composer, flags + ["--resolve"] * options.resolve)
    return 0


def _sweep_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="catebench", add_help=False, usage="catebench --help")
    parser.add_argument("overrides", nargs="*")
    for flags in ("-h --help", "-m --multirun", "-r --run", "--resolve", "--version"):
        parser.add_argument(*flags.split(), action="store_true")
    showing = parser.add_mutually_exclusive_group()
    showing.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    showing.add_argument("-i", "--info", nargs="?", const="all")
    parser.add_argument("-p", "--package")
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path", action="append", default=[])
    parser.add_argument("-cn", "--config-name", default="config")
    options = parser.parse_intermixed_args(arguments)
    if (options.resolve or options.package) and not options.cfg:
        parser.error("--resolve and --package go with --cfg")
    return options
