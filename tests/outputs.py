"""Look at the outputs as their readers do: through TeX, and in a browser."""

import html
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
needs_browser = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftotext")),
    reason="needs chromium and pdftotext on the PATH",
)
_PREAMBLE = r"""\documentclass[12pt]{article}
\usepackage{booktabs,array,longtable}
% The width of A4 and the height of letter paper, less margins of one inch.
\textwidth=6.26in \textheight=9in \oddsidemargin=0in \topmargin=-0.5in
\begin{document}
"""


def compile_tables(paths, folder):
    """It returns the number of pages, and fails if a table runs over one."""
    texts = dict.fromkeys(path.read_text() for path in paths)
    body = "\\clearpage\n".join(texts)
    (folder / "all.tex").write_text(f"{_PREAMBLE}{body}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    faults = re.findall("Overfull.*|Float too large.*|Missing character.*", done.stdout)
    assert not faults, faults
    return int(re.search(r"\((\d+) page", done.stdout)[1])


@contextmanager
def opened(report):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(report.as_uri())
        yield page
        browser.close()


def first_screen(report):
    answers = re.search('<dl class="answers">(.*?)</dl>', report.read_text(), re.DOTALL)[1]
    return html.unescape(re.sub("<.*?>", " ", answers))


def numbers_in(text):
    """Levels, such as the 95% of an interval, are no findings."""
    text = re.sub(r"\d+% (interval|test)|0 or 1", "", text)
    return set(re.findall(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?%?", text))


def check_reading(report):
    """Its first screen quotes its tables, and it speaks the reader's language."""
    page = html.unescape(re.sub(r"<style>.*?</style>|<img.*?>", "", report.read_text(), flags=re.S))
    cells = " ".join(re.findall("<t[dh].*?>(.*?)</t[dh]>", page, re.DOTALL))
    assert numbers_in(first_screen(report)) <= numbers_in(cells)
    text = re.sub("<.*?>", " ", page)
    assert not re.findall(r"`|p_holm|gamma_at_loss|Toc|node \d|\bnan\b|score_mse|\w_se\b", text)
