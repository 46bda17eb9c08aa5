import pandas as pd
import pytest

from helpers import run, stored_metrics
from outputs import check_reading, compile_tables, first_screen, needs_tex


@needs_tex
@pytest.mark.slow
def test_the_jobs_first_experiment(folder):
    """Figures take most of the time, so only one of the nine cells draws them all."""
    fast = ["experiment=jobs_first", "data.people=120", "nuisance.n_trees=20", "splits=1"]
    fast += ["bootstrap=2", "refit_trees=10", "hydra/launcher=basic"]
    assert run(*fast, "estimator.n_trees=20", "analyses=[theory]", "out=nine") == 0
    assert len(stored_metrics("nine")) == 9
    assert run(*fast, "estimator=tree", "covariates=decent") == 0
    out = folder / "results" / "jobs_first"
    assert len(pd.read_csv(out / "ks.csv")) == 1
    figures = {path.stem for path in out.glob("*/*.pdf")}
    assert figures >= {
        "budget",
        "percentiles",
        "sorted_effects_zero_earnings",
        "tree",
        "distributions",
    }
    assert all(path.with_suffix(".csv").exists() for path in out.glob("*/*.png"))
    for sweep in (out, folder / "nine"):
        check_reading(sweep / "report.html")
        assert "the theory's" in first_screen(sweep / "report.html")
    assert "Kolmogorov-Smirnov test" in first_screen(out / "report.html")
    compile_tables([*out.rglob("*.tex"), *folder.glob("nine/**/*.tex")], folder)


@needs_tex
@pytest.mark.slow
def test_the_college_experiment(folder):
    fast = ["estimator.n_trees=60", "nuisance.n_trees=50", "analysis.stability.splits=3"]
    assert run("experiment=college", *fast, "splits=1", "hydra/launcher=basic") == 0
    (tree,) = (folder / "results" / "college").glob("causal_tree-*")
    tables = {"logit", "average_effects", "strata_sensitivity", "node_balance", "quartiles"}
    for suffix in ("tex", "md"):
        assert {path.stem for path in (tree / "paper").glob(f"*.{suffix}")} >= tables
    trimmed = pd.read_csv(tree / "common_support.csv")["trimmed"].sum()
    assert pd.read_csv(tree / "cate.csv")["cate"].isna().sum() == trimmed > 0
    check_reading(report := tree.parent / "report.html")
    said = first_screen(report)
    assert "effect of 16 or more years of schooling on low-wage work" in said
    assert "With 15 or more years" in said and "tree" in said
    assert report.read_text().count("<h3>The treated and the controls") == 1
    compile_tables(tree.parent.rglob("*.tex"), folder)
