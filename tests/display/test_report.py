"""The report, as a browser shows it."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from helpers import (
    from_file,
    run,
    sweep,
    trial,
)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_in_a_browser_and_text_stays_text(folder):
    name, level = "<img src=x onerror=document.write(6*7e5)> $\\alpha_$ [âge]", "=cmd|<b>&%"
    frame = (
        trial(800)
        .assign(c=np.resize([level, "plain"], 800))
        .rename(columns={"a": name, "b": "=2020"})
    )
    frame.to_csv("mes données.csv", index=False)
    arguments = [*from_file("mes données.csv", "all"), "data.truth=tau", "data.strata.c=levels"]
    assert (
        sweep(
            *arguments,
            "estimator=tree,constant",
            "analyses=[heterogeneity,model,strata]",
            "out=out",
        )
        == 0
    )
    report = folder / "out" / "report.html"
    written = report.read_bytes()
    report.unlink()
    assert run("report", "out") == 0 and report.read_bytes() == written

    # A copy with a script added says what the browser made of the page.
    loaded = "[...document.images].map(image => image.naturalWidth > 0)"
    probe = f"<script>onload = () => document.title = {loaded}</script>"
    (folder / "probe.html").write_text(written.decode().replace("default-src 'none'; ", "") + probe)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        f"--user-data-dir={folder}/browser",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (folder / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert set(page.partition("<title>")[2].partition("<")[0].split(",")) == {"true"}
    assert "The effect differs between units" in page and "tree leads" in page
    assert "&lt;img src=x" in page and '<img src="x"' not in page and "<b>" not in page

    (tree,) = folder.glob("out/tree-*")
    assert "'=2020" in (tree / "projection.csv").read_text()
    assert (
        r"=cmd\textbar{}\textless{}b\textgreater{}\&\%" in (tree / "paper/strata.tex").read_text()
    )
