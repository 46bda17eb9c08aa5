"""How much a single tree depends on its random split (Brand and others 2019, Section 3.5)."""

import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.contracts.tree_node import Node
from catebench.core.parallel import thread_map
from catebench.core.randomness import derive_seed
from catebench.core.setting_checks import require_count
from catebench.data.naming import Naming


class Stability(Analysis):
    """Grows the tree again on other random halves, and counts how often its shape returns."""

    question = "tree"

    def __init__(self, splits: int = 100) -> None:
        self.splits = splits

    def check_settings(self) -> None:
        require_count("analysis.stability.splits", self.splits, 1, 10_000)

    def run(self, held_out: HeldOut) -> Findings:
        assert held_out.model is not None
        model = held_out.model()
        own, settings = _shape(model.tree_nodes()), model.get_params()

        def regrown(index: int) -> dict[str, object]:
            sample = model.sample_
            seed = derive_seed(settings.get("seed") or 0, "stability", index)
            if "seed" not in settings:  # Its randomness comes from the sample, if it has any.
                sample = sample.refitted(seed=derive_seed(sample.seed, "stability", index))
            return _shape(model.clone(seed=seed, n_jobs=None).fit(sample).tree_nodes())

        indices = range(self.splits)
        shapes = pd.DataFrame(
            thread_map(regrown, indices) if model.is_thread_safe else map(regrown, indices)
        )
        same = {name: float((shapes[name] == own[name]).mean()) for name in ("first_split", "tree")}
        findings = Findings({f"stability_same_{name}": share for name, share in same.items()})
        table = shapes.groupby("first_split")["n_leaves"].agg(share="size", median_leaves="median")
        table = table.sort_values("share", ascending=False).reset_index()
        caption = (
            f"The first split of the trees grown on {self.splits} random halves. The reported "
            f"tree's first split, or its lack of one, returns in {same['first_split']:.0%} of "
            f"them, and the whole tree, thresholds included, in {same['tree']:.0%}."
        )
        table, naming = (
            table.assign(share=table["share"] / self.splits),
            Naming(held_out.study, model.sample_),
        )
        shown = table.assign(first_split=table["first_split"].map(naming.term))
        findings.add("stability", table, caption, title="How stable is the tree?", shown=shown)
        return findings


def _shape(nodes: list[Node]) -> dict[str, object]:
    parents = {node.parent for node in nodes[1:]}
    return {
        "first_split": nodes[1].covariate if parents else "(no split)",
        "n_leaves": len(nodes) - len(parents),
        "tree": "|".join(f"{node.parent}: {node.rule}" for node in nodes),
    }
