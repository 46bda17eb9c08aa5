"""Any econml estimator behind catebench's interface.

econml takes seconds to load, so planning a sweep leaves it alone where it can.
"""

import copy
import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from catebench import CateEstimator, InputError, Sample, Unsupported
from catebench.core.errors import require_choice
from catebench.core.randomness import derive_seed
from catebench.core.setting_checks import MAX_LEAF, MAX_TREES, require_count
from catebench.stats.averages import independent_columns


class _Adapter(CateEstimator):
    seed: int

    def build(self, sample: Sample, seed: int) -> tuple[Any, np.ndarray | None]:
        """The unfitted econml estimator, and its `W`: what it adjusts for besides `X`."""
        raise NotImplementedError

    def fit(self, sample: Sample) -> Self:
        self.model_, controls = self.build(sample, derive_seed(self.seed, "econml"))
        accepted = inspect.signature(self.model_.fit).parameters
        arguments = {
            "W": (controls, "controls outside the covariate set"),
            "sample_weight": (sample.weight if sample.is_weighted else None, "weights"),
            "groups": (sample.cluster if sample.is_clustered else None, ""),
        }
        given = {}
        for name, (value, need) in arguments.items():
            if value is not None and name in accepted:
                given[name] = value
            elif value is not None and need:
                raise Unsupported(f"econml's {type(self.model_).__name__} takes no {need}.")
        x = self.matrix(sample.x)
        self.model_.fit(sample.outcome.copy(), sample.treatment.copy(), X=x, **given)
        return self

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.ravel(self.model_.effect(self.matrix(x)))

    def predict_std(self, x: pd.DataFrame) -> np.ndarray:
        if self.sample_.is_clustered:
            raise Unsupported("econml's standard errors ignore clusters. Use causal_forest.")
        try:
            return np.ravel(self.model_.effect_inference(self.matrix(x)).stderr)
        except AttributeError as error:
            raise Unsupported(f"econml gives no standard errors here: {error}") from error

    def caveats(self, sample: Sample) -> list[str]:
        return ["Its final stage ignores clusters."] if sample.is_clustered else []


class EconMl(_Adapter):
    """Any econml estimator with its own nuisances: an instance, or a name such as dml.LinearDML.

    A model that econml requires is LightGBM's default, unless `options` names a class of
    scikit-learn for it, as in {models: RandomForestRegressor}.
    """

    def __init__(
        self,
        model: Any = "dml.LinearDML",
        options: dict[str, Any] | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.options = options
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        from econml._cate_estimator import BaseCateEstimator

        super().check_settings()
        if not isinstance(self.options, Mapping | None):
            raise InputError("estimator.options takes named entries, as in {cv: 3}.")
        if not isinstance(self.model, BaseCateEstimator):
            accepted = inspect.signature(_estimator_class(str(self.model))).parameters
            for name, value in (self.options or {}).items():
                require_choice("key of estimator.options", name, accepted)
                _option(name, value, 0)

    def build(self, sample: Sample, seed: int) -> tuple[Any, np.ndarray | None]:
        others = [name for name in sample.control_schema.names if name not in sample.schema.names]
        controls = sample.control_schema.select(others).matrix(sample.controls) if others else None
        if not isinstance(self.model, str):
            return copy.deepcopy(self.model), controls
        chosen = _estimator_class(self.model)
        wanted = {"discrete_treatment": True, "random_state": seed, "n_jobs": 1}
        accepted = inspect.signature(chosen).parameters
        options = {name: value for name, value in wanted.items() if name in accepted}
        for name, parameter in accepted.items():
            if parameter.default is parameter.empty and "model" in name:
                options[name] = _boosted(name, seed)
        for name, value in (self.options or {}).items():
            options[name] = _option(name, value, seed)
        return chosen(**options), controls


class EconMlForest(_Adapter):
    """econml's CausalForestDML, on the shared nuisances."""

    def __init__(
        self, n_trees: int = 500, min_leaf: int = 5, seed: int = 0, n_jobs: int | None = None
    ) -> None:
        self.n_trees = n_trees
        self.min_leaf = min_leaf
        self.seed = seed
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        require_count("estimator.n_trees", self.n_trees, 1, MAX_TREES)
        require_count("estimator.min_leaf", self.min_leaf, 1, MAX_LEAF)

    def build(self, sample: Sample, seed: int) -> tuple[Any, np.ndarray | None]:
        from econml.dml import CausalForestDML

        from catebench_plugins.estimators.econml_lookups import for_dml

        model = CausalForestDML(**for_dml(), **self.forest_options(seed))
        return model, np.column_stack([sample.outcome_mean, sample.propensity])

    def forest_options(self, seed: int) -> dict[str, Any]:
        # The tree count must divide by 4. With threads, econml adds up trees in a varying order.
        trees = 4 * -(-self.n_trees // 4)
        options = {"n_estimators": trees, "min_samples_leaf": self.min_leaf}
        return options | {"n_jobs": 1, "random_state": seed}


class EconMlDrForest(EconMlForest):
    """econml's ForestDRLearner, on the shared nuisances."""

    def build(self, sample: Sample, seed: int) -> tuple[Any, np.ndarray | None]:
        from econml.dr import ForestDRLearner

        from catebench_plugins.estimators.econml_lookups import for_dr

        model = ForestDRLearner(**for_dr(), **self.forest_options(seed))
        return model, np.column_stack([sample.outcome_0, sample.outcome_1, sample.propensity])


class EconMlLinear(_Adapter):
    """econml's LinearDML, on the shared nuisances."""

    def __init__(self, seed: int = 0, n_jobs: int | None = None) -> None:
        self.seed = seed
        self.n_jobs = n_jobs

    def build(self, sample: Sample, seed: int) -> tuple[Any, np.ndarray | None]:
        from econml.dml import LinearDML

        from catebench_plugins.estimators.econml_lookups import for_dml

        # A full set of dummies repeats the intercept, and would void econml's standard errors.
        matrix = super().matrix(sample.x)
        kept = independent_columns(np.column_stack([np.ones(len(sample)), matrix]))
        self.columns_ = np.array(kept[1:], dtype=int) - 1
        model = LinearDML(**for_dml(), random_state=seed)
        return model, np.column_stack([sample.outcome_mean, sample.propensity])

    def matrix(self, x: pd.DataFrame) -> np.ndarray:
        return super().matrix(x)[:, self.columns_]


def _boosted(name: str, seed: int) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    chosen = LGBMClassifier if name == "model_t" else LGBMRegressor
    return chosen(n_jobs=1, random_state=seed, verbose=-1)


def _option(key: str, name: Any, seed: int) -> Any:
    """econml's own names for models, such as `forest`, are in lower case."""
    from sklearn.utils import all_estimators

    if not ("model" in key and isinstance(name, str) and name[:1].isupper()):
        return name
    known = dict(all_estimators(["regressor", "classifier"]))
    require_choice("model in estimator.options", name, known)
    model = known[name]()
    return model.set_params(random_state=seed) if "random_state" in model.get_params() else model


def _estimator_class(name: str) -> type:
    """Only econml's estimators can be named, so that a config cannot run other code."""
    from econml._cate_estimator import BaseCateEstimator

    module, _, attribute = name.removeprefix("econml.").rpartition(".")
    try:
        chosen = pkgutil.resolve_name(f"econml.{module}:{attribute}")
    except ImportError, AttributeError, ValueError:
        chosen = None
    if not (isinstance(chosen, type) and issubclass(chosen, BaseCateEstimator)):
        raise InputError(
            f"estimator.model is '{name}'. Name one of econml's, such as dr.DRLearner."
        )
    return chosen
