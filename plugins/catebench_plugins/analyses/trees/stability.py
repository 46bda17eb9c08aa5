"""How much a single tree depends on its random split (Brand and others 2019, Section 3.5)."""

import pandas as pd

from catebench import Analysis, Findings, HeldOut, Unsupported
from catebench.core.errors import require_range
from catebench.core.parallel import thread_map
from catebench.core.randomness import derive_seed
from catebench_plugins.estimators.honest_tree import HonestTree


class Stability(Analysis):
    """Grows the tree again on other random halves, and counts how often its shape returns."""

    def __init__(self, splits: int = 100) -> None:
        self.splits = splits

    def run(self, held_out: HeldOut) -> Findings:
        require_range("analysis.stability.splits", self.splits, 1)
        assert held_out.model is not None
        if not isinstance(model := held_out.model(), HonestTree):
            raise Unsupported

        def regrown(index: int) -> dict[str, object]:
            seed = derive_seed(model.seed, "stability", index)
            return _shape(model.clone(seed=seed, n_jobs=None).fit(model.sample_).nodes())

        shapes, own = pd.DataFrame(thread_map(regrown, range(self.splits))), _shape(model.nodes())
        same = {name: float((shapes[name] == own[name]).mean()) for name in ("first_split", "tree")}
        findings = Findings({f"stability_same_{name}": share for name, share in same.items()})
        table = shapes.groupby("first_split")["n_leaves"].agg(share="size", median_leaves="median")
        table = table.sort_values("share", ascending=False).reset_index()
        caption = (
            f"The first split of the trees grown on {self.splits} random halves. The reported "
            f"tree's first covariate returns in {same['first_split']:.0%} of them, and the whole "
            f"tree, thresholds included, in {same['tree']:.0%}."
        )
        findings.add("stability", table.assign(share=table["share"] / self.splits), caption)
        return findings


def _shape(nodes: pd.DataFrame) -> dict[str, object]:
    first = nodes["covariate"].iloc[1] if len(nodes) > 1 else "(no split)"
    return {
        "first_split": first,
        "n_leaves": nodes["is_leaf"].sum(),
        "tree": "|".join(nodes["path"]),
    }
