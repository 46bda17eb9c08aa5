"""A rerun leaves the report and MLflow alone, unless something has changed."""

from unittest import mock

from catebench.library import saving
from catebench_experiments.tracking import logging_runs
from helpers import SMALL, mlflow_runs, run, sweep


def test_a_rerun_redoes_only_what_has_changed(folder, monkeypatch):
    spies = []
    for module, name in [(saving, "sweep_files"), (logging_runs, "log_sweep")]:
        spies.append(mock.Mock(wraps=getattr(module, name)))
        monkeypatch.setattr(module, name, spies[-1])

    def redone(*more):
        assert sweep(*SMALL, "estimator=constant", "analyses=[]", "out=out", *more) == 0
        done = [spy.called for spy in spies]
        for spy in spies:
            spy.reset_mock()
        return done

    assert redone() == [True, True]
    page = (report := folder / "out" / "report.html").read_bytes()
    assert redone() == [False, False]

    report.unlink()
    assert redone() == [True, False]
    assert report.read_bytes() == page

    client, (logged,) = mlflow_runs()
    client.delete_run(logged.info.run_id)
    assert redone() == [False, True]
    assert len(mlflow_runs()[1]) == 1

    assert redone("seed=1") == [True, True]
    assert run("report", "out") == 0 and spies[0].called
