"""The section's sentence in the opening, and its sentences in the Methods."""

from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.sections.trust import deciding_rows, power, prediction, resamples
from glmflow.report.sections.trust.common import by_set, run_of, units
from glmflow.report.source import Source
from glmflow.report.text import Reference, Text, say

DE_BIN = Reference(
    "De Bin et al. 2016",
    "De Bin, R., Janitza, S., Sauerbrei, W. & Boulesteix, A.-L. (2016). Subsampling versus bootstrapping in "
    "resampling-based model selection for multivariable regression. Biometrics, 72, 272–280.",
)
BUCKLAND = Reference(
    "Buckland et al. 1997",
    "Buckland, S. T., Burnham, K. P. & Augustin, N. H. (1997). Model selection: an integral part of "
    "inference. Biometrics, 53, 603–618.",
)
DAVISON = Reference(
    "Davison & Hinkley 1997",
    "Davison, A. C. & Hinkley, D. V. (1997). Bootstrap Methods and their Application. "
    "Cambridge University Press.",
)
JOHNSON = Reference(
    "Johnson et al. 2015",
    "Johnson, P. C. D., Barry, S. J. E., Ferguson, H. M. & Müller, P. (2015). Power analysis for generalized "
    "linear mixed models in ecology and evolution. Methods in Ecology and Evolution, 6, 133–142.",
)


def opening(source: Source) -> Iterator[Text]:
    clauses: dict[int, list[Text | None]] = {group.number: [] for group in source.sets}
    for group, table in by_set(source, "validation"):
        clauses[group.number] += [resamples.wins(source, group, table), prediction.finding(table)]
    for group, table in by_set(source, "influence"):
        clauses[group.number].append(deciding_rows.finding(group, table))
    for number, own in clauses.items():
        if parts := [part for clause in own if clause for part in ("; ", *clause.parts) if part != ""][1:]:
            if len(clauses) > 1:
                parts.insert(0, f"in set {number}, ")
            yield Text(("With the models refitted to parts of the data, ", *parts, "."))


def methods(source: Source) -> Iterator[Text]:
    if run := run_of(source, "subsamples"):
        yield say(
            "To assess the stability of the selection, the ranking was repeated on {n} subsamples, each of "
            "63.2% of the {units} drawn without replacement ({r}).",
            n=numbers.count(run["draws"]),
            units=units(run),
            r=DE_BIN,
        )
    if run := run_of(source, "cross_validation"):
        pattern = (
            "Models were cross-validated by holding out {fold}, and scored by the log predictive density."
        )
        yield say(pattern, fold=prediction.scheme(run))
    if "influence" in source.summary.tables:
        yield say("Influence on the conclusion was assessed by repeating the ranking without each row.")
    if run := run_of(source, "bootstrap"):
        yield say(
            "Percentile limits that allow for model selection came from {n} bootstrap resamples of the "
            "{units}, with the best model chosen again in each ({r}).",
            n=numbers.count(run["draws"]),
            units=units(run),
            r=BUCKLAND,
        )
    if run := run_of(source, "p_bootstrap"):
        pattern = "Likelihood ratios were also compared with {n} simulated from each reduced model ({r})."
        yield say(pattern, n=numbers.count(run["draws"]), r=DAVISON)
    if run := run_of(source, "power"):
        yield say(
            "Power at the 5% level was estimated from {n} data sets of each size, with {units} drawn with "
            "replacement and responses simulated from {basis} ({r}).",
            n=numbers.count(source.summary.tables["power"]["simulations"].iloc[0]),
            units=units(run),
            basis=power.basis(source),
            r=JOHNSON,
        )
