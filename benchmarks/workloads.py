"""What features.py times. Each function prepares one feature's work on a frame, and returns it."""

import subprocess
import sys

import pyreadstat
import rdata

import catebench
import surveys
from catebench.contracts.design import DesignInput, Draw
from catebench.core.registry import defaults, registry
from catebench.fitting.bootstrap import Bootstrap
from catebench.fitting.fit import Fit
from catebench.fitting.forest_learner import ForestLearner
from catebench_plugins.datasets.file import file

# All forests, the peers' too, are this small, so that 300,000 rows can be afforded.
TREES, NUISANCE_TREES, DRAWS, SPLITS = 100, 24, 20, 10
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
    "rds": lambda frame, path: rdata.write_rds(
        path, frame.astype(dict.fromkeys(frame.filter(like="group"), "category"))
    ),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
_STRATA = {"strata": {"x1": "terciles"}, "subgroups": {"low": "y < 0"}}


def features():
    kinds = {
        k: list(registry().entries[k]) for k in ("estimator", "nuisance", "design", "analysis")
    }
    own_files = [n for n in kinds["design"] if "folder" in defaults(registry().load("design", n))]
    kinds["design"] = [name for name in kinds["design"] if name not in own_files]
    kinds |= {"file": list(WRITERS), "checks": ["checks"], "report": ["report"]}
    return [(kind, name) for kind, names in kinds.items() for name in names]


def written(frame, suffix, folder):
    path = folder.parent / f"{'x'.join(map(str, frame.shape))}.{suffix}"
    if not path.exists():
        WRITERS[suffix](frame, folder / path.name)
        (folder / path.name).replace(path)
    return path


def by_api(kind, name, frame, folder):
    """Estimators and analyses find their nuisances fitted."""
    if kind == "file":
        path = written(frame, name, folder)
        return lambda: file(str(path), **surveys.roles(frame))
    if kind == "checks":
        return lambda: catebench.Study(frame, **surveys.roles(frame)).sample
    if kind == "report":
        from catebench.library.saving import rebuild

        by_command(kind, name, frame, folder)
        return lambda: rebuild(folder / "out")
    study = catebench.Study(frame, **surveys.roles(frame), **_STRATA)
    learner, sample = ForestLearner(NUISANCE_TREES), study.sample

    def build(kind, name):
        return registry().build(kind, name, **_settings(kind, name, len(frame)))

    if kind == "design":
        setting = DesignInput(study, 0, lambda drawn, *_: drawn.refitted(learner=learner))
        return lambda: build(kind, name).prepare(setting)(0)
    if kind == "nuisance":
        return lambda: sample.refitted(learner=build(kind, name)).dr_score
    sample = sample.refitted(learner=learner)
    _ = sample.dr_score, sample.outcome_mean
    if kind == "estimator":
        return lambda: build(kind, name).fit(sample).predict_held_out()
    fit = Fit(build("estimator", _analysed(name)), Draw(study, sample))
    held_out = fit.held_out(Bootstrap(fit, DRAWS, refit=False))
    return lambda: build(kind, name).run(held_out)


def by_command(kind, name, frame, folder):
    """A whole run: imports, reading, nuisances, tables, figures, the report and MLflow."""
    path = written(frame, name if kind == "file" else "parquet", folder)
    keys = {"data": "file", "data.path": path, "out": "out", "n_jobs": 1, "replications": 1}
    keys |= {f"data.{role}": column for role, column in surveys.roles(frame).items()}
    keys |= {"data.strata.x1": "terciles", "data.subgroups.low": "'y < 0'"}
    keys |= {"bootstrap": DRAWS, "refit": False, "analyses": "[]", "hydra/launcher": "basic"}
    chosen = {"estimator": "constant", "nuisance": "forest"}
    if kind == "analysis":
        chosen["estimator"], keys["analyses"] = _analysed(name), f"[{name}]"
        keys |= {f"analysis.{name}.{k}": v for k, v in _settings(kind, name, len(frame)).items()}
    elif kind in registry().entries:
        chosen[kind] = name
    for group, plugin in chosen.items():
        keys[group] = plugin
        keys |= {f"{group}.{k}": v for k, v in _settings(group, plugin, len(frame)).items()}

    def run(*words):
        command = [sys.executable, "-m", "catebench_experiments", *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if ": skipped" in done.stderr:
            raise catebench.Unsupported
        if done.returncode:
            raise RuntimeError(done.stderr.strip().splitlines()[-1])

    def sweep():
        run("--multirun", *(f"{key}={value}" for key, value in keys.items()))

    if kind != "report":
        return sweep
    keys |= {"estimator": "constant,tree,local_constant", "analyses": "[effects,heterogeneity]"}
    sweep()
    return lambda: run("report", "out")


def _analysed(analysis):
    return "causal_tree" if analysis in ("nodes", "stability") else "causal_forest"


def _settings(kind, name, rows):
    trees = NUISANCE_TREES if kind == "nuisance" else TREES
    wanted = {"n_trees": trees, "splits": SPLITS, "n": rows // 3 if name == "empirical" else rows}
    accepted = defaults(registry().load(kind, name))
    return {key: value for key, value in wanted.items() if key in accepted}
