"""`catebench ui`, on a free loopback port."""

import json
import os
import signal
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from helpers import (
    COMMAND,
    SMALL,
    free_port,
    is_listening,
    run,
    sweep,
    wait_for,
)


@pytest.mark.slow
def test_it_serves_the_latest_runs_and_stops(folder, capsys):
    port = free_port()
    assert run("ui", "--port", port) == 2 and "no runs" in capsys.readouterr().err
    assert sweep(*SMALL, "estimator=zero", "replications=1") == 0
    command = [*COMMAND, "ui", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as ui:
        try:
            address = next(line for line in ui.stdout if "MLflow is at" in line).split()[-1]
            assert address.startswith(f"http://127.0.0.1:{port}/#/experiments/")
            query = json.dumps({"experiment_ids": [address.split("/")[5]]}).encode()
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/search",
                query,
                {"Content-Type": "application/json"},
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=120) as answer:
                (served,) = json.load(answer)["runs"]
            assert served["info"]["run_name"] == "zero | all | nie_wager_a"
            assert run("ui", "--port", port) == 2 and "in use" in capsys.readouterr().err
            ui.terminate()
            assert ui.wait(timeout=60) == 0
            wait_for(lambda: not is_listening(port))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(ui.pid, signal.SIGKILL)
