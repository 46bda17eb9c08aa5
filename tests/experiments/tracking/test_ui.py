"""`catebench ui`, on a free loopback port and in a real browser."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
from playwright.sync_api import sync_playwright

from helpers import (
    COMMAND,
    SMALL,
    free_port,
    is_listening,
    mlflow_runs,
    run,
    sweep,
    wait_for,
)


@pytest.mark.slow
def test_it_serves_the_latest_runs_and_stops(folder, capsys):
    port = free_port()
    assert run("ui", "--port", port) == 2 and "no runs" in capsys.readouterr().err
    assert sweep(*SMALL, "estimator=zero,constant", "replications=2") == 0
    command = [*COMMAND, "ui", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as ui:
        try:
            address = next(line for line in ui.stdout if "MLflow is at" in line).split()[-1]
            assert address.startswith(f"http://127.0.0.1:{port}/#/experiments/")
            if shutil.which("chromium"):
                look_at(address)
            assert run("ui", "--port", port) == 2 and "in use" in capsys.readouterr().err
            ui.terminate()
            assert ui.wait(timeout=60) == 0
            wait_for(lambda: not is_listening(port))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(ui.pid, signal.SIGKILL)


def look_at(address):
    home = address.partition("#")[0]
    with sync_playwright() as browsers:
        browser = browsers.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1900, "height": 1000})
        page.route(lambda url: not url.startswith(home), lambda route: route.abort())
        page.set_default_timeout(60_000)
        column = page.get_by_role("columnheader").get_by_text("cate_mse", exact=True)
        page.goto(address)
        column.wait_for()
        page.get_by_role("button", name="Override saved view").click()
        page.get_by_role("link", name="zero | all | nie_wager_a").click()
        page.get_by_text("headline/cate_mse").first.wait_for()
        for step in (page.go_back, page.reload):
            step()
            column.wait_for()
        page.get_by_role("button", name="Views").click()
        page.get_by_role("menu").get_by_text("leaderboard").wait_for()

        ids = json.dumps([logged.info.run_id for logged in mlflow_runs()[1]])
        page.goto(f'{home}#/compare-runs?runs={ids}&experiments=["1"]')
        charted = page.locator("[class*=select-selection-item-content]")
        charted.first.wait_for()
        assert charted.all_inner_texts() == ["estimator", "headline/cate_mse"]
