"""The answers to the spec's `means`: means, slopes or solutions, and their contrasts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from glmflow.report.figures.svg import Figure
from glmflow.report.sections.means.answers import ModelAnswer, answers_to
from glmflow.report.sections.means.figure import figure_of
from glmflow.report.sections.means.sentences import sentences_of
from glmflow.report.sections.means.tables import contrasts_table, values_table
from glmflow.report.source import Source
from glmflow.report.tables import Grid
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class ShownAnswer:
    name: str
    set: int | None  # if there are several
    open: bool
    values: Grid
    contrasts: Grid | None


@dataclass(frozen=True)
class RequestedMeans:
    name: str
    variables: Sequence[object]
    is_brief: bool  # whether a sentence or two give its answer, as the opening has them
    models: list[ShownAnswer]
    figure: Figure | None


@dataclass(frozen=True)
class MeansContent:
    requests: list[RequestedMeans]


def prepare(source: Source) -> MeansContent | None:
    requests = [_request(source, name) for name in source.spec.means]
    return MeansContent(requests) if requests else None


def _request(source: Source, name: str) -> RequestedMeans:
    answers = answers_to(source, name)
    models = [
        ShownAnswer(
            name=answer.model,
            set=answer.set if len(source.sets) > 1 else None,
            open=answer is _leading(answers, answer.set),
            values=values_table(source, answer),
            contrasts=contrasts_table(source, answer),
        )
        for answer in answers
    ]
    drawn = [answer for answer in answers if answer.set == answers[0].set]
    drawn.sort(key=lambda answer: answer is not _leading(answers, answer.set))
    is_brief = bool(drawn and sentences_of(source, drawn[0]))
    keys = source.spec.means[name]
    variables = [source.label(one) for one in dict.fromkeys(filter(None, [keys.moved, *keys.variables]))]
    return RequestedMeans(name, variables, is_brief, models, figure_of(source, drawn) if drawn else None)


def _leading(answers: list[ModelAnswer], number: int) -> ModelAnswer:
    """The best of a set, unless it holds at zero all that the request compares, and another does not."""
    own = [answer for answer in answers if answer.set == number]
    return next((answer for answer in own if any(row.std_error for row in answer.contrasts)), own[0])


def methods(source: Source) -> Iterator[Phrase]:
    answers = [answer for name in source.spec.means for answer in answers_to(source, name)]
    if answers:
        yield source.wording("means").methods(answers)


def tables_for_paper(source: Source) -> dict[str, list[Grid]]:
    tables: dict[str, list[Grid]] = {"means": [], "slopes": [], "solutions": [], "contrasts": []}
    answers = [answer for name in source.spec.means for answer in answers_to(source, name)]
    for answer in answers:
        if not _is_told_elsewhere(answer, answers):
            tables[answer.table].append(values_table(source, answer).of_model(answer.model))
        is_fixed = all(row.std_error == 0 for row in answer.contrasts)  # by a model that lacks the term
        is_estimated = any(row.std_error for one in answers_to(source, answer.name) for row in one.contrasts)
        if not (is_fixed and is_estimated) and (contrasts := contrasts_table(source, answer)):
            tables["contrasts"].append(contrasts.of_model(answer.model))
    return tables


def _is_told_elsewhere(answer: ModelAnswer, answers: list[ModelAnswer]) -> bool:
    """Requests that differ only in their contrasts have the same means, which a paper needs once."""

    def means(one: ModelAnswer) -> object:
        return one.model, one.set, one.keys.variables, one.keys.at, one.keys.slope, one.keys.solve

    alike = [other for other in answers if means(other) == means(answer)]
    with_letters = [other for other in alike if other.keys.kind == "pairwise"]
    return all(answer is not other for other in with_letters or alike[:1])
