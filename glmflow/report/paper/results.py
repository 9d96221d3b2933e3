"""The manuscript's Results, in the sentences of the report's opening, and its figures."""

from collections.abc import Iterator

from glmflow.report.conclusion import SetConclusion
from glmflow.report.conclusion.told import ToldSet, told
from glmflow.report.figures.svg import Figure
from glmflow.report.paper.manuscript import joined
from glmflow.report.source import Source
from glmflow.report.text import Phrase

# The first screen's, and those of what the spec asks, by the start of their names. Each costs time to draw.
FIGURES = ("finding", "plot", "means", "slopes", "solutions")
MOST_FIGURES = 6


def figures_by_kind(source: Source) -> dict[str, list[Figure]]:
    named = [(name.partition("-")[0], figure) for name, figure in source.figures.items()]
    chosen = sorted((one for one in named if one[0] in FIGURES), key=lambda one: FIGURES.index(one[0]))
    kinds: dict[str, list[Figure]] = {}
    for kind, figure in chosen[:MOST_FIGURES]:
        kinds.setdefault(kind, []).append(figure)
    return kinds


def results_paragraphs(source: Source) -> list[Phrase]:
    """For each set, the ranking and its faults, and then the effects."""
    words, conclusion = source.wording("paper"), told(source)
    is_compared = len(source.summary.tables["ranking"]) > 1
    troubled = (group for group in conclusion.facts.troubles if is_compared or group.status != "ok")
    troubles = list(map(source.wording("troubles").trouble, troubled))
    paragraphs = []
    for one in conclusion.sets:
        is_first = one is conclusion.sets[0]
        ranking = [
            words.set_opening(one.facts, _families(source, one.facts)) if len(conclusion.sets) > 1 else None,
            one.ranking if is_compared or one.facts.lead.objections else None,
            *(conclusion.facts.cautions if is_first else ()),
            words.explained(one.facts),
            one.failure,
            one.checks,
            *(troubles if is_first else ()),
        ]
        paragraphs += [joined(ranking), joined([*_effects(one), *_further(source, one.facts)])]
    return list(filter(None, paragraphs))


def _families(source: Source, one: SetConclusion) -> list[str]:
    models = {info.family: info for info in source.info.values() if info.set == one.number}
    family = source.wording("paper").family_name
    return list(dict.fromkeys(str(family(info)) for info in models.values()))


def _effects(one: ToldSet) -> list[Phrase]:
    """`basis` follows the associations that it speaks of, as a planned contrast may be another model's."""
    planned = one.facts.effects.planned if one.facts.effects else []
    later = [answer.words for answer in planned if not answer.leads]
    return [*(sentence for sentence in one.effects if sentence not in later), one.basis, *later]


def _further(source: Source, one: SetConclusion) -> Iterator[Phrase]:
    """What a paper reports, and a first screen has no room for."""
    if one.effects is None:
        return
    model = one.effects.ranked.model
    if source.spec.means:
        from glmflow.report.paper.planned import further_answers

        quoted = None if one.effects.averaged else model
        yield from further_answers(source, source.sets[one.number - 1], quoted, len(one.effects.planned))
    yield from _structure(source, model)


def _structure(source: Source, quoted: str) -> Iterator[Phrase]:
    """A study that tried a structure reports its strength, even if the model that it quotes has none."""
    alike = (name for name in source.detailed if source.info[name].set == source.info[quoted].set)
    model = next((name for name in (quoted, *alike) if source.info[name].structures), None)
    if model is None:
        return
    from glmflow.report.sections.dependence import parameters_of

    words = source.wording("paper")
    if model != quoted:
        yield words.independent(quoted)
    yield words.dependence(
        model, parameters_of(source, [model]), source.limits_name, source.info[model].scale
    )
