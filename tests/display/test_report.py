"""The report, as a browser shows and prints it."""

import re
import subprocess

import numpy as np
import pytest

from helpers import from_file, run, sweep, trial
from outputs import check_reading, compile_tables, needs_browser, needs_tex, opened


@needs_browser
@needs_tex
@pytest.mark.slow
def test_the_report_in_a_browser_and_text_stays_text(folder):
    name, level = "<img src=x onerror=document.write(6*7e5)> $\\alpha_$ [âge]", "=cmd|<b>&%"
    frame = trial(800).assign(c=np.resize([level, "plain"], 800))
    frame.rename(columns={"a": name, "b": "=2020"}).to_csv("mes données.csv", index=False)
    arguments = [*from_file("mes données.csv", "all"), "data.truth=tau", "data.strata.c=levels"]
    arguments += ["estimator=tree,causal_tree,constant", "data.labels.d=the offer"]
    analyses = "analyses=[nodes,heterogeneity,model,strata,sensitivity]"
    assert sweep(*arguments, analyses, "out=out") == 0
    report = folder / "out" / "report.html"
    written = report.read_bytes()
    report.unlink()
    assert run("report", "out") == 0 and report.read_bytes() == written
    check_reading(report)

    with opened(report) as page:
        assert set(page.evaluate("[...document.images].map(i => i.naturalWidth > 0)")) == {True}
        assert page.locator("img[src=x], b").count() == 0 and name in page.inner_text("body")
        answers = page.locator(".answers")
        assert "The average effect of the offer on y is" in answers.inner_text()
        assert "The effect differs between units" in answers.inner_text()
        assert page.locator("nav").bounding_box()["y"] < 800
        titles = page.locator("h3").all_inner_texts()
        first = [
            next(i for i, t in enumerate(titles) if t.startswith(s))
            for s in ("The tree", "Who is in each node")
        ]
        assert first == sorted(first)

        links = page.locator("nav a").all()
        assert len(links) >= 5
        for link in links:
            link.click()
            target = page.locator(":target")
            assert target.inner_text() == link.inner_text()
            assert -1 <= target.bounding_box()["y"] < 800

        scrolls = "all => all.some(box => box.scrollWidth > box.clientWidth)"
        assert not page.locator(".tables").evaluate_all(scrolls)

        cells = page.locator("td.number").all_text_contents()
        assert not all(table.is_visible() for table in page.locator("table").all())
        page.pdf(path=folder / "report.pdf", format="A4")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins
        boxes = [table.bounding_box() for table in page.locator("table").all()]
        assert all(box and box["x"] + box["width"] <= 681 for box in boxes)
    command = ["pdftotext", "-raw", "report.pdf", "-"]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    numbers = re.findall(r"\d+\.\d+", " ".join(cells))
    assert len(numbers) > 200 and all(printed.count(n) >= numbers.count(n) for n in set(numbers))

    (tree,) = folder.glob("out/tree-*")
    assert "'=2020" in (tree / "projection.csv").read_text()
    assert r"=cmd\textbar{}\textless{}b\textgreater{}\&" in (tree / "paper/strata.tex").read_text()
    compile_tables(folder.glob("out/**/*.tex"), folder)
