"""The conclusion in words. No sentence points into the page, so that each can stand anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.report.conclusion import Conclusion, SetConclusion, conclusion_of
from glmflow.report.conclusion.associations import Association
from glmflow.report.conclusion.doubts import DoubtedModel
from glmflow.report.source import Source
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class ToldSet:
    """A phrase is empty where there is nothing to say."""

    facts: SetConclusion
    effects: list[Phrase]  # of a sentence or two each, the weightiest first
    basis: Phrase  # which model they come from, what they hold fixed, and any doubt about it
    certainty: Phrase  # how sure the ranking is, in a few words
    standing: Phrase  # the best model and its rivals
    checks: Phrase  # what they say of the best model, unless it fails one
    failure: Phrase  # which it fails
    advice: Phrase  # for the analyst: what its gravest fault means, and how to mend it
    quoted_faults: list[Phrase]  # of the losing models that it quotes, each with its advice

    @property
    def ranking(self) -> Phrase:
        return Phrase((self.certainty, " ", self.standing)) if self.certainty else self.standing


@dataclass(frozen=True)
class Told:
    """`warnings` are all that needs attention, the best models' failures first.

    `for_authors` adds what else a referee would raise: the doubts of the checks, and the faults of rivals.
    """

    facts: Conclusion
    sets: list[ToldSet]
    warnings: list[object]
    for_authors: list[object]


def told(source: Source) -> Told:
    return source.remembered(_told)


def _told(source: Source) -> Told:
    facts = conclusion_of(source)
    sets = [_told_set(source, one) for one in facts.sets]
    warnings: list[object] = [Phrase((one.failure, " ", one.advice)) for one in sets if one.failure]
    warnings += [fault for one in sets for fault in one.quoted_faults]
    warnings += map(source.wording("troubles").trouble, facts.troubles)
    warnings += [sentence for own in facts.warnings.values() for sentence in own]
    lesser = [doubt for one in sets for doubt in _lesser_doubts(source, one)]
    return Told(facts, sets, warnings, [*warnings, *lesser])


def _needs_attention(model: DoubtedModel) -> bool:
    return model.role == "quoted" and model.is_grave


def _lesser_doubts(source: Source, one: ToldSet) -> Iterator[Phrase]:
    if one.advice and not one.failure:
        yield Phrase((one.checks, " ", one.advice))
    for model in one.facts.doubted:
        if not _needs_attention(model):
            yield source.wording("conclusion").doubt(model)


def _told_set(source: Source, one: SetConclusion) -> ToldSet:
    words = source.wording("conclusion")
    return ToldSet(
        facts=one,
        effects=[sentence for sentence in _effects(source, one) if sentence],
        basis=words.basis(one),
        certainty=words.certainty(one.certainty) if one.certainty else Phrase(()),
        standing=words.standing(one),
        checks=words.checks(one),
        failure=words.failure(one),
        advice=words.advice(one),
        quoted_faults=[words.doubt(model) for model in one.doubted if _needs_attention(model)],
    )


def _effects(source: Source, one: SetConclusion) -> list[Phrase]:
    words = source.wording("associations")
    effects = one.effects
    if effects is None:
        return [words.none_given(one)]
    sized = [
        (words.association if isinstance(own, Association) else words.interaction)(effects.model, own)
        for own in effects.sized
    ]
    return [
        words.without_predictors(one),
        *(answer.words for answer in effects.planned if answer.leads),
        *sized,
        *(answer.words for answer in effects.planned if not answer.leads),
        words.further(effects),
        words.not_found(one),
    ]
