"""`catebench ui`: MLflow on the local store, on this machine only."""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser

from catebench.core.errors import InputError
from catebench_experiments.tracking import mlflow_store

HOST = "127.0.0.1"


def serve(port: int, open_browser: bool) -> int:
    uri = mlflow_store.named_uri()
    if uri and uri.startswith("http"):
        print(f"Runs go to the server {mlflow_store.describe()}. Open it in a browser.")
        return 0
    database = mlflow_store.local_database()
    if not (uri or database.exists() or mlflow_store.earlier_database().exists()):
        raise InputError("There are no runs in this folder. Try: catebench experiment=quickstart")
    if _is_open(port):
        raise InputError(f"Port {port} is in use. Type: catebench ui --port {port + 1}")

    address = f"http://{HOST}:{port}/#{_latest_runs()}"
    quiet = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    quiet |= {"MLFLOW_ENABLE_AI_GATEWAY": "false", "PYTHONWARNINGS": "ignore"}
    backend = {"MLFLOW_BACKEND_STORE_URI": uri or mlflow_store.sqlite_uri(database)}
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    options += ["--default-artifact-root", str(mlflow_store.local_folder() / "artifacts")]
    options += ["--uvicorn-opts", "--log-level warning"]
    command = [sys.executable, "-m", "mlflow", "server", *options]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, env=os.environ | quiet | backend) as server:
        try:
            while server.poll() is None and not _is_open(port):
                time.sleep(0.2)
            if server.poll() is None:
                keep = "Click 'Override saved view' once, and MLflow keeps these columns."
                print(f"MLflow is at {address}\n{keep}\nCtrl-C stops it.", flush=True)
                if open_browser:
                    webbrowser.open(address)
            return server.wait()
        except KeyboardInterrupt:
            server.terminate()
            return 0


def _latest_runs() -> str:
    """The address of the runs table that was last added to."""
    client = mlflow_store.open_client()
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    latest = client.search_runs(experiments, max_results=1)
    if not latest:
        return "/experiments"
    view = f"workflowType=machine_learning&viewStateShareKey={mlflow_store.VIEW}"
    return f"/experiments/{latest[0].info.experiment_id}/runs?{view}"


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
