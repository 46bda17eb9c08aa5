"""Cross-fitting: each row's value comes from a model that left the row's fold out."""

from collections.abc import Callable

import numpy as np

from catebench.core.parallel import thread_map


def out_of_fold(
    fold: np.ndarray, predict: Callable[[int], np.ndarray], *, threaded: bool = False
) -> np.ndarray:
    """Each fold's predictions, put together in the order of the rows.

    `predict(held)` learns without the fold `held`, and returns a value, or a row of values, for
    each row of `fold == held`. With `threaded`, the folds share the thread budget.
    """
    folds = np.unique(fold).tolist()
    by_fold = np.concatenate(list(thread_map(predict, folds) if threaded else map(predict, folds)))
    predictions = np.empty(by_fold.shape)
    predictions[np.argsort(fold, kind="stable")] = by_fold
    return predictions
