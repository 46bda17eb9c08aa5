from catebench.library.estimator_checks import check_estimator, run_checks

__all__ = ["check_estimator", "run_checks"]
