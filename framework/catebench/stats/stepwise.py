"""The stepwise logit of Imbens and Rubin (2015), chapter 13."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.special import expit

from catebench.stats.averages import independent_columns
from catebench.stats.logit import TRACE, Logit, curvature, fit_logit, information
from catebench.stats.small_samples import unshrunk_sums

Term = tuple[int, ...]  # the columns that it multiplies; the intercept has none

# Score statistics approximate all likelihood ratios at once. Only the candidates that come near
# the best are then fitted.
_SHORTLIST = 12
_NEAR = 0.4
_RENEWED = 250


class StepwiseLogit:
    """From the `baseline` columns, add the linear and then the second-order term with the largest
    likelihood ratio, for as long as that passes its threshold."""

    def __init__(
        self,
        matrix: np.ndarray,
        treatment: np.ndarray,
        weight: np.ndarray,
        baseline: Sequence[int] = (),
        thresholds: tuple[float, float] = (1.0, 3.84),
        max_second_order: int = 40,
    ) -> None:
        self._centre = matrix.mean(axis=0)
        self._spread = np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), np.inf)
        self._columns = np.asfortranarray((matrix - self._centre) / self._spread)
        self._treatment, self._weight = treatment, weight

        start: list[Term] = [(), *((column,) for column in baseline)]
        self.terms = [start[index] for index in independent_columns(self._values(start))]
        self.stages = ["baseline"] * len(self.terms)
        self.design = self._values(self.terms)
        self.fit = fit_logit(self.design, treatment, weight)
        linear: list[Term] = [(column,) for column in range(matrix.shape[1])]
        self._search(linear, thresholds[0], len(linear), "linear")
        chosen = sorted(term[0] for term in self.terms if term)
        products: list[Term] = list(combinations_with_replacement(chosen, 2))
        self._search(products, thresholds[1], max_second_order, "second order")

    def coefficients(self, names: Sequence[str], cluster: np.ndarray | None = None) -> pd.DataFrame:
        """On the columns' own scales. With `cluster`, the errors are a sandwich over it (CR2)."""
        hessian = information(self.design, self.fit.index, self._weight)
        covariance = np.linalg.inv(hessian + TRACE * np.eye(len(hessian)))
        if cluster is not None:
            residual = self._weight * (self._treatment - expit(self.fit.index))
            sizes, directions = np.linalg.eigh(covariance)
            root = directions * np.sqrt(np.abs(sizes))
            weight = curvature(self.fit.index, self._weight)
            sums = unshrunk_sums(self.design @ root, weight, residual, cluster)
            covariance = root @ sums.T @ sums @ root.T
        change = self._to_own_scales()
        labels = [
            " x ".join(names[column] for column in term) or "(intercept)" for term in self.terms
        ]
        errors = np.sqrt(np.abs(np.diag(change @ covariance @ change.T)))
        estimates = {"estimate": change @ self.fit.coefficients, "se": errors}
        return pd.DataFrame({"term": labels, "stage": self.stages, **estimates})

    def _search(self, candidates: list[Term], threshold: float, most: int, stage: str) -> None:
        candidates = [term for term in candidates if term not in self.terms]
        variances = np.zeros(len(candidates))
        for _ in range(min(most, len(candidates))):
            scores = self._scores(candidates, variances, threshold)
            order = np.argsort(-scores, kind="stable")[:_SHORTLIST]
            near = order[scores[order] >= _NEAR * max(scores.max(), threshold, 1e-9)]
            known = information(self.design, self.fit.index, self._weight)
            fits = {index: self._fit_with(candidates[index], known) for index in near}
            best = max(fits, key=lambda index: round(fits[index].log_likelihood, 5), default=None)
            if (
                best is None
                or 2 * (fits[best].log_likelihood - self.fit.log_likelihood) < threshold
            ):
                return
            self.terms.append(candidates.pop(best))
            self.stages.append(stage)
            variances, self.design = np.delete(variances, best), self._values(self.terms)
            self.fit = fit_logit(
                self.design, self._treatment, self._weight, start=fits[best].coefficients
            )

    def _scores(
        self, candidates: list[Term], variances: np.ndarray, threshold: float
    ) -> np.ndarray:
        """Rao's statistic for adding each candidate; 0 for one that the model already spans.

        Their `variances` are costly and change slowly, so only the leading ones are brought up to
        date, unless the search is about to end.
        """
        residual = self._weight * (self._treatment - expit(self.fit.index))
        if len(candidates[0]) == 1:
            sums = residual @ self._columns[:, [column for (column,) in candidates]]
        else:
            used, position = np.unique(candidates, return_inverse=True)
            columns = self._columns[:, used]
            sums = ((columns.T * residual) @ columns)[tuple(position.reshape(-1, 2).T)]
        scores = np.divide(sums**2, variances, out=np.zeros(len(sums)), where=variances > 0)
        renewed = np.argsort(-scores)[: _RENEWED if scores.max() > 1.5 * threshold else None]
        variances[renewed] = self._variances([candidates[index] for index in renewed])
        return sums**2 / variances

    def _variances(self, candidates: list[Term]) -> np.ndarray:
        """Of each candidate's score, given the model. It is infinite if the model spans it."""
        root = np.sqrt(curvature(self.fit.index, self._weight))
        basis = np.linalg.qr(self.design * root[:, None])[0] * root[:, None]
        block, variances = max(4_000_000 // len(root), 1), []
        for first in range(0, len(candidates), block):
            values = self._values(candidates[first : first + block])
            total = root**2 @ values**2
            unexplained = total - ((basis.T @ values) ** 2).sum(axis=0)
            variances.append(np.where(unexplained > 1e-8 * total + 1e-6, unexplained, np.inf))
        return np.concatenate(variances)

    def _fit_with(self, term: Term, known: np.ndarray) -> Logit:
        design = np.column_stack([self.design, self._values([term])])
        border = (curvature(self.fit.index, self._weight) * design[:, -1]) @ design
        known = np.block([[known, border[:-1, None]], [border]])
        start = np.append(self.fit.coefficients, 0)
        return fit_logit(design, self._treatment, self._weight, start=start, known=known)

    def _values(self, terms: Sequence[Term]) -> np.ndarray:
        values = np.ones((len(self._columns), len(terms)), order="F")
        for index, term in enumerate(terms):
            for column in term:
                values[:, index] *= self._columns[:, column]
        return values

    def _to_own_scales(self) -> np.ndarray:
        """Multiply out each product of standardised columns."""
        change = np.zeros((len(self.terms), len(self.terms)))
        for index, term in enumerate(self.terms):
            for kept in np.ndindex(*[2] * len(term)):
                factors = [
                    1 if keep else -self._centre[c] for c, keep in zip(term, kept, strict=True)
                ]
                own = tuple(column for column, keep in zip(term, kept, strict=True) if keep)
                change[self.terms.index(own), index] += np.prod(factors / self._spread[list(term)])
        return change
