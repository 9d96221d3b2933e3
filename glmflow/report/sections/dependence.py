"""How alike the rows are in time, in space or on a tree, by each model that allows for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from glmflow.model.info import StructureInfo
from glmflow.model.record import Record
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase
from glmflow.results.files import FileRead

MOST_MODELS = 12


@dataclass(frozen=True)
class DependenceRow(Record, frame="dependence"):
    """`term` is the structure as it was written, and `part` says where."""

    model: str
    structure: Literal["ar1", "spatial", "phylo"]
    parameter: Literal["sd", "rho", "range", "lambda", "alpha"]
    estimate: float | None
    conf_low: float | None
    conf_high: float | None
    term: str
    part: Literal["residual", "random"]
    rho_successive: float | None = None


@dataclass(frozen=True)
class NamedStructure:
    """A structure, with its columns in the words of `report.labels`."""

    info: StructureInfo
    positions: list[object]
    group: object | None


@dataclass(frozen=True)
class StructureParameter:
    row: DependenceRow
    structure: NamedStructure


@dataclass(frozen=True)
class DependenceContent:
    """`leading` are the parameters of the first model shown, which the summary puts into words."""

    parameters: list[StructureParameter]
    leading: list[StructureParameter]
    estimates_are_reml: set[bool]
    limits_name: str
    more: bool


def prepare(source: Source) -> DependenceContent | None:
    frame = source.frame(DependenceRow)
    if frame is None:
        return None
    listed = list(dict.fromkeys(frame["model"]))
    names = [name for name in listed if source.info[name].detail or source.info[name].named] or listed[:1]
    names = names[:MOST_MODELS]
    parameters = parameters_of(source, names)
    return DependenceContent(
        parameters,
        leading=[one for one in parameters if one.row.model == names[0]],
        estimates_are_reml={source.info[name].reml for name in names},
        limits_name=source.limits_name,
        more=len(listed) > len(names),
    )


def parameters_of(source: Source, models: list[str]) -> list[StructureParameter]:
    return [_parameter(source, row) for row in source.read(DependenceRow, models)]


def tables_for_paper(source: Source) -> dict[str, list[Grid]]:
    rows = source.read(DependenceRow, source.detailed)
    words, cells = source.wording("paper"), source.wording("dependence")
    columns = [
        Column(words.header("model"), [row.model for row in rows], "name"),
        Column(words.header("structure"), list(map(cells.structure_cell, rows)), "name"),
        Column(words.header("parameter"), [row.parameter for row in rows], "text"),
        Column(words.header("estimate"), [cells.value(row.estimate) for row in rows]),
        Column(source.limits_name, list(map(cells.limits, rows))),
    ]
    models = list(dict.fromkeys(row.model for row in rows))
    by_reml = [name for name in models if source.info[name].reml]
    is_ranked_alike = len(source.info) == 1 or all(source.info[name].ranked_by_reml for name in by_reml)
    notes = words.dependence_notes(models, by_reml, is_ranked_alike)
    return {"dependence": [Grid.of(words.dependence_title(), columns, [notes])] if rows else []}


def named_structure(source: Source, info: StructureInfo) -> NamedStructure:
    return NamedStructure(
        info, list(map(source.label, info.positions)), info.group and source.label(info.group)
    )


def _parameter(source: Source, row: DependenceRow) -> StructureParameter:
    info = next(one for one in source.info[row.model].structures if one.label == row.term)
    return StructureParameter(row, named_structure(source, info))


def methods(source: Source) -> Iterator[Phrase]:
    having = [model.correlation for model in source.info.values() if model.correlation]
    if having:
        distinct = {info.label: named_structure(source, info) for info in having}
        yield source.wording("dependence").methods(list(distinct.values()), len(having) == len(source.info))
    effects = [
        [own.structure for own in model.mean.random if own.structure] for model in source.info.values()
    ]
    if any(effects):
        distinct = {info.label: named_structure(source, info) for own in effects for info in own}
        in_every_model = all(len(own) == len(distinct) for own in effects)
        yield source.wording("dependence").effects_methods(
            list(distinct.values()), in_every_model, len(effects)
        )
    if any(info.name == "phylo" for model in source.info.values() for info in model.structures):
        trees = (file for file in source.read(FileRead) if file.key == "tree")
        yield from map(source.wording("methods").phylogeny, trees)
    if limits := _limits_methods(source):
        yield limits


def _limits_methods(source: Source) -> Phrase:
    """Of the models in detail. A posterior's are told with its other intervals."""
    rows = source.read(DependenceRow, source.detailed)
    rows = [row for row in rows if not source.info[row.model].estimator.samples]
    smoothed = {bool(source.info[row.model].mean.smooths) for row in rows if row.part == "residual"}
    has_effects = any(row.part == "random" for row in rows)
    return source.wording("methods").structure_limits(False in smoothed, True in smoothed, has_effects)
