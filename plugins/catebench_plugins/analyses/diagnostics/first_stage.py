"""The first stage (Strittmatter 2019, Figures B.2 and B.3)."""

from functools import partial

from catebench import Analysis, Findings, HeldOut, Sample
from catebench.display.drawing import draw_histograms
from catebench_plugins.analyses.summaries import COARSENED, histogram, take


class NuisancePlots(Analysis):
    """Histograms of the estimated propensity and of the predicted outcomes."""

    question = "design"
    depends_on = "study"

    def run(self, held_out: HeldOut) -> Findings:
        sample, findings = held_out.sample, Findings()
        add_overlap(sample, findings)
        predicted = {"treated": sample.outcome_1, "untreated": sample.outcome_0}
        table = histogram(
            {name: (values, sample.weight, sample.cluster) for name, values in predicted.items()}
        )
        draw = partial(draw_histograms, xlabel=f"Predicted {held_out.study.label}")
        caption = f"Everyone's predicted outcome in each arm. {COARSENED}"
        findings.add("predicted_outcomes", table, caption, draw, is_for_figure=True)
        return findings


def add_overlap(sample: Sample, findings: Findings) -> None:
    # A declared propensity has nothing to show; an estimated one checks the randomisation.
    if sample.known_propensity is not None:
        sample = sample.refitted(known_propensity=None)
    arms = {"treated": sample.treatment == 1, "controls": sample.treatment == 0}
    scores = sample.raw_propensity, sample.weight, sample.cluster
    table = histogram({name: take(scores, rows) for name, rows in arms.items()})
    draw = partial(draw_histograms, xlabel="Estimated probability of treatment")
    findings.add(
        "overlap",
        table,
        f"The estimated propensity in each arm. {COARSENED}",
        draw,
        is_for_figure=True,
    )
