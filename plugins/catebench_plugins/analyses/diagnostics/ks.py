"""Potential against simulated outcome distributions (Strittmatter 2019, Section 6)."""

from functools import partial

import pandas as pd

from catebench import Analysis, Findings, HeldOut
from catebench.data.privacy import too_few
from catebench.display.drawing import Figure
from catebench.inference.nesting import Pair, ks_test, potential_and_simulated
from catebench_plugins.analyses.summaries import COARSENED, distribution_curves, take

_MASS_POINT = (
    "Many outcomes share one value, which any predicted effect moves. So the Kolmogorov-Smirnov "
    "test can reject even true CATEs, or no effect at all, and says nothing of an estimator's "
    "accuracy."
)


class KolmogorovSmirnov(Analysis):
    """Tests whether the CATEs explain the whole difference between the outcome distributions."""

    question = "distribution"
    uses_bootstrap = True

    def run(self, held_out: HeldOut) -> Findings:
        pairs = _pairs(held_out)
        draws, centre = map(_pairs, held_out.bootstrap), _pairs(held_out.bootstrap_centres(1)[0])
        findings = Findings(ks_test(pairs, draws, centre))
        sample, effects = held_out.sample, held_out.effects
        control, treated = sample.treatment == 0, sample.treatment == 1
        potential = pairs[0][0]
        masses = potential.cdf(sample.outcome) - potential.below(sample.outcome)
        at_mode = control & (sample.outcome == sample.outcome[masses.argmax()])
        has_mass = masses.max() > 0.05 and not too_few(sample.cluster[at_mode])
        parts = {
            "y0": (sample.outcome, control),
            "y0_simulated": (sample.outcome - effects, treated),
            "y1": (sample.outcome, treated),
            "y1_simulated": (sample.outcome + effects, control),
        }
        table = distribution_curves(
            {
                name: take((values, sample.arm_weight, sample.cluster), rows)
                for name, (values, rows) in parts.items()
            }
        )
        caption = (
            "Each arm's outcome distribution, and the other arm's outcomes moved by their CATEs. "
            "The Kolmogorov-Smirnov statistic is the largest gap. "
            f"{COARSENED} The statistic uses the exact values."
        )
        verdict = ""
        if "ks_max_p" in findings.metrics:
            rejects = "rejects" if findings.metrics["ks_max_p"] <= 0.05 else "does not reject"
            verdict = f"The Kolmogorov-Smirnov test {rejects} that each unit's effect is its CATE."
        findings.add(
            "distributions",
            table,
            caption,
            partial(_draw, outcome=held_out.study.label),
            title="Actual and simulated outcome distributions",
            is_for_figure=True,
            verdict=verdict,
        )
        findings.notes += [_MASS_POINT] * bool(has_mass)
        return findings


def _pairs(held_out: HeldOut) -> tuple[Pair, Pair]:
    sample = held_out.sample
    return potential_and_simulated(
        sample.outcome, sample.treatment, held_out.effects, sample.arm_weight
    )


def _draw(figure: Figure, table: pd.DataFrame, outcome: str) -> None:
    figure.set_size_inches(7.5, 3.6)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, arm, title in zip(panels, ("y0", "y1"), ("Untreated", "Treated"), strict=True):
        axes.step(table["outcome"], table[arm], where="post", label="Potential")
        axes.step(
            table["outcome"], table[f"{arm}_simulated"], "--", where="post", label="Simulated"
        )
        axes.set(title=title, xlabel=outcome, ylim=(0, 1.01))
        axes.locator_params(axis="x", nbins=4)
    panels[0].set_ylabel("Cumulative share")
    panels[0].legend(loc="lower right")
