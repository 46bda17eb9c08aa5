"""The manual's `sh`, `python` and `yaml` examples run as written, and its links lead somewhere."""

import re
import shlex
import sys
import types

import numpy as np
import pandas as pd
import pytest

from catebench.core.registry import Registry, registry
from helpers import ROOT, analyse, panel, run, stored_metrics

PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page):
    return re.findall(r"```(sh|python|yaml)\n(.*?)```", page.read_text(), re.DOTALL)


def follow(page, folder, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for language, text in blocks(page):
        if language == "yaml":
            (folder / "study.yaml").write_text(text)
        elif language == "python":
            exec(text, vars(module))
        elif "pip install" not in text:
            program, *arguments = shlex.split(text.replace("\\\n", ""))
            assert program == "catebench" and run(*arguments) == 0
    return module


def write_study(folder, **names):
    frame = panel(150, 2).assign(
        city=np.resize(["Bern", "Basel", "Chur"], 300), y=lambda f: f["y"].clip(0)
    )
    frame = frame.rename(columns={"id": "person", "a": "age", "b": "past1", **names})
    frame.to_stata(folder / "study.dta", write_index=False)
    return frame


@pytest.mark.slow
@pytest.mark.parametrize("name", ["first-analysis", "sweeps", "plugins", "experiments"])
def test_the_examples_run(name, folder, monkeypatch):
    write_study(folder, y="earnings", d="offered")
    module = follow(ROOT / "docs" / f"{name}.md", folder, monkeypatch)
    assert list(folder.glob("results/*/report.html")) or len(module.board) == 2


@pytest.mark.slow
def test_the_readmes_examples_run(folder, monkeypatch):
    write_study(folder)
    module = follow(ROOT / "README.md", folder, monkeypatch)
    (metrics,) = stored_metrics("results/study").values()
    assert metrics["ate"] == module.result.metrics["ate"] and metrics["n_clusters"] == 150


@pytest.mark.slow
def test_the_tutorial_shows_what_it_prints(folder, monkeypatch):
    page = ROOT / "docs" / "tutorial.md"
    headline = str(follow(page, folder, monkeypatch).result).splitlines()[2]
    assert headline.startswith("The average effect of") and headline in page.read_text()


@pytest.mark.slow
def test_the_examples_of_policies_and_instruments_run(folder, monkeypatch):
    registry().build("data", "nsw").frame.head(9).to_csv("applicants.csv", index=False)
    for name in ("policy", "arms"):
        follow(ROOT / "docs" / f"{name}.md", folder, monkeypatch)
    assert len(pd.read_csv(next(folder.glob("results/nsw/*/effects-applicants.csv")))) == 9
    assert 9 < stored_metrics("results/401ksubs").popitem()[1]["late"] < 14


@pytest.mark.parametrize("name", ["jobs-first", "college"])
def test_the_studies_commands_are_valid(name, folder, capsys):
    """They take minutes, so they are only planned. Two need the papers' own files."""
    write_study(folder, y="earnings", d="offered")
    (study,) = [text for kind, text in blocks(ROOT / "docs/first-analysis.md") if kind == "yaml"]
    (folder / "study.yaml").write_text(study)
    lines = re.findall(r"^catebench (.*)", (ROOT / "docs" / f"{name}.md").read_text(), re.MULTILINE)
    assert len(lines) >= 4
    for line in lines:
        code = run(*shlex.split(line, comments=True), "--cfg", "job")
        assert (
            ("There is no file" in capsys.readouterr().err) == ("data.path" in line) == bool(code)
        )


def test_the_examples_of_the_other_hooks_work_together(folder, monkeypatch):
    plugins = Registry()
    plugins.add("example", module := follow(ROOT / "docs" / "hooks.md", folder, monkeypatch))
    measures = [plugins.build("measure", "wrong_sign"), plugins.build("measure", "pehe")]
    found = analyse(None, [], "tree", module.Step(), measures=measures, replications=2).findings
    assert found.metrics["wrong_sign"] < 0.1 and 0 < found.metrics["pehe_in"] < 0.7
    result = analyse(
        plugins.build("data", "coin_flips"),
        [plugins.build("analysis", "harmed")],
        "constant",
        plugins.build("design", "permuted"),
        learner=plugins.build("nuisance", "ridge"),
        replications=5,
    )
    assert result.findings.metrics["cate_mse"] < 0.15 and "share_harmed" in result.findings.metrics


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *PAGES]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, anchor)


def test_everything_built_in_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    names = [
        n
        for entries in registry().entries.values()
        for n, e in entries.items()
        if e.plugin == "builtin"
    ]
    assert [
        name for name in names if not re.search(f"[`=]{re.sub('_[a-d1-3]$', '_.', name)}", text)
    ] == []
