"""The tables `means`, `slopes`, `solutions` and `contrasts`: the answers to the spec's `means`."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.means.asked import Asked, AskedAverage, AskedModel, Reply
from glmflow.inference.means.compared import CellSums, Testing, limit_columns, main_columns
from glmflow.inference.means.grid import Cells, ReferenceGrid, count_of
from glmflow.inference.means.letters import letters_of
from glmflow.inference.means.measures import EffectMeasure
from glmflow.inference.means.requests import Request, block_expressions, mean_requests
from glmflow.inference.means.solutions import Crossings, DoseCurves, Solutions, step_at
from glmflow.inference.means.variables import Variables
from glmflow.inference.prediction.averaged import averaged_columns, averaged_values
from glmflow.language.values import Factor
from glmflow.model.estimands import Estimand, Rescaled
from glmflow.model.expectation import summed
from glmflow.model.gaps import notes_of
from glmflow.model.marginal import expected, is_integrated
from glmflow.model.omissions import Omissions
from glmflow.model.study import Study, Tables
from glmflow.model.sums import RowWeights
from glmflow.selection.averaging import Averaged
from glmflow.spec.means import Solve

FIRST_COLUMNS = ("model", "name", "contrast")
OWN_COLUMNS = (
    *("equals", "estimate", "std_error", "df", "statistic", "p_value", "conf_low", "conf_high"),
    *("letters", "adjust", "crossings", "ratio", "ratio_low", "ratio_high", "ratio_of", "set"),
    *("difference", "difference_low", "difference_high", "mean_ratio", "mean_ratio_low", "mean_ratio_high"),
    *("expectation", "left_out", "weight_left_out", "note"),
)
DETAILS = ("contrast_parts", "question_scales", "unset_columns")

NamedRows = Iterator[tuple[str, Rows]]


def tables_of(study: Study) -> Tables:
    variables = Variables(study.spec, study.comparison.sample)
    models = [AskedModel(study, model, ReferenceGrid.of(variables, model)) for model in study.detailed]
    averages = [
        (AskedAverage(study, one, variables), _whole_grid(study, one, variables))
        for one in study.averaged
        if len(one.numbers) > 1
    ]
    found: dict[str, list[Rows]] = defaultdict(list)
    omissions = Omissions()
    for request in mean_requests(study.spec, study.case, variables):
        for asked, grid in (*((model, model.grid) for model in models), *averages):
            if request.needs <= grid.reads(request.reads):
                with omissions.guard("table", "means", asked.name):
                    answer = _Answer(study, request, asked).rows()
                    for name, rows in [*answer, *_unset_rows(grid, request)]:  # all of them, or none
                        found[name].append(
                            {"model": asked.name, "name": request.name, **rows, "set": asked.set}
                        )
    # The report learns from these frames that something was asked, even if no model could answer.
    nothing: Rows = {"model": [], "name": [], "set": np.zeros(0, int)}
    details = {name: stacked(found.pop(name, [nothing])) for name in DETAILS}
    return Tables(
        {name: stacked(parts, _place) for name, parts in found.items()}, details | omissions.details
    )


def _whole_grid(study: Study, averaged: Averaged, variables: Variables) -> ReferenceGrid:
    """Of all that the averaged blocks could hold, however little it weighs."""
    blocks = (study.comparison.blocks[index] for index, _, _ in study.comparison.by_block(averaged.numbers))
    return ReferenceGrid(
        variables, variables.names_in(one for own in blocks for one in block_expressions(own))
    )


def _unset_rows(grid: ReferenceGrid, request: Request) -> NamedRows:
    for column, mean in grid.unset(request.cells).items():
        yield "unset_columns", {"column": column, "mean": mean, "is_date": grid.variables[column].is_date}


def _place(column: str) -> int:
    """The variables stand between the keys and the estimates."""
    return -2 if column in FIRST_COLUMNS else OWN_COLUMNS.index(column) if column in OWN_COLUMNS else -1


class _Answer:
    """To one request, by one model or average."""

    def __init__(self, study: Study, request: Request, asked: Asked) -> None:
        self.study = study
        self.request = request
        self.asked = asked
        self.variables = asked.grid.variables
        self.cells = request.cells
        self.count = count_of(self.cells)

    def rows(self) -> NamedRows:
        keys = self.request.keys
        if keys.solve:
            return self._solutions(keys.solve)
        return self._slopes(keys.slope) if keys.slope else self._means()

    def _means(self) -> NamedRows:
        asked = self.asked
        sums = CellSums(asked, asked.designs(self.cells))
        if isinstance(asked, AskedAverage):
            values = averaged_values(self.study, asked.averaged, lambda block, _: sums.designs[block])
            columns = {**values.estimate._asdict(), **averaged_columns(self.study, asked.averaged, values)}
            gaps = values.gaps
        else:
            means, gaps = asked.values(sums.designs, expected, self.study.spec.confidence)
            columns = {**means._asdict(), "expectation": asked.expectation}
        yield from self._with_contrasts("means", columns | {"note": notes_of(gaps)}, sums, [])

    def _slopes(self, name: str) -> NamedRows:
        """By central differences, at the variable's mean unless the request sets it."""
        variable = self.variables[name]
        x = self.cells.get(name, np.full(self.count, variable.mean))
        assert not isinstance(x, Factor)
        step = step_at(variable, x)
        each = np.arange(self.count)
        ends = np.r_[x + step, x - step]
        cells = {**{other: column[np.r_[each, each]] for other, column in self.cells.items()}, name: ends}
        rise = RowWeights.differences(each, each + self.count)
        slopes = [rise._replace(weights=rise.weights / rise.of(ends)[:, None])]
        sums = CellSums(self.asked, self.asked.designs(cells))
        columns = {**sums.columns(slopes, Testing(self.study)), "expectation": self.asked.expectation}
        yield from self._with_contrasts("slopes", columns, sums, slopes)

    def _with_contrasts(self, table: str, own: Rows, sums: CellSums, first: list[RowWeights]) -> NamedRows:
        """`own` are the columns of `table`, whose rows are the cells, or their sums `first`."""
        shown = self._variable_columns(self.cells)
        if first or self.request.contrasts:
            yield "question_scales", self._scale(sums.reading.kind, sums.holds_for_means)
        if family := self.request.contrasts:
            testing = self._testing(self.count)
            weights = family.sums.repeated(testing.families, self.request.compared)
            columns = sums.columns([*first, weights], testing)
            own |= self._letters(own["estimate"], columns)
            changes = [
                sums.reading.of(sums.main([*first, half]).estimates.value) for half in self._halves(weights)
            ]
            yield from self._contrast_rows(shown, columns, testing, changes)
        yield table, {**shown, **own}

    def _halves(self, weights: RowWeights) -> Sequence[RowWeights]:
        """Of each `(A - B) - (C - D)`: B - A at C, and B - A at D."""
        if self.request.keys.kind != "interaction":
            return ()
        return [RowWeights.differences(weights.rows[:, k + 1], weights.rows[:, k]) for k in (0, 2)]

    @np.errstate(all="ignore")
    def _solutions(self, solve: Solve) -> NamedRows:
        """An average has no one curve of its coefficients, so its solutions have no contrasts."""
        equals = np.array(solve.equals)
        variable = self.variables[solve.variable]
        curves = DoseCurves(self.asked, self.cells, variable, self.study.spec.confidence)
        solutions = curves.solve(equals)
        cell = np.tile(np.arange(self.count), len(equals))
        shown = self._variable_columns({name: column[cell] for name, column in self.cells.items()})
        shown["equals"] = np.repeat(equals, self.count)
        own = solutions._asdict()
        own["note"] = notes_of(own.pop("gaps"))
        # Doses are compared by their ratio, whose logarithm is the nearer to normal.
        is_logged = variable.ends[0] >= 0 and not variable.is_date and not (solutions.estimate <= 0).any()
        is_typical = self.asked.expectation != "mean" or any(map(is_integrated, self.asked.members))
        own["expectation"] = "typical" if is_typical else "mean"
        yield "question_scales", self._scale("ratio" if is_logged else "difference", not is_typical)
        if self.request.contrasts and isinstance(self.asked, AskedModel):
            testing = self._testing(len(cell))
            columns = self._compared_solutions(curves, solutions, equals, is_logged, testing)
            own |= self._letters(solutions.estimate, columns)
            yield from self._contrast_rows(shown, columns, testing, [])
        yield "solutions", {**shown, **own}

    def _compared_solutions(
        self, curves: DoseCurves, solutions: Solutions, equals: Array, is_logged: bool, testing: Testing
    ) -> Rows:
        assert self.request.contrasts
        weights = self.request.contrasts.sums.repeated(testing.families, self.request.compared)

        def reply(doses: Estimand) -> Reply:
            linked = summed(doses, self.asked.fits[0].uncertainty, [weights])
            return Reply(linked.on_link_scale, [linked], [np.ones(1)])

        crossings = Crossings.of(curves, solutions, equals, is_logged)
        main = reply(crossings)
        reading = EffectMeasure("ratio" if is_logged else "difference")
        differences = reply(Rescaled(crossings, np.exp, 1.0)) if is_logged else main
        columns = main_columns(testing.tests(main), reading, "solutions")
        return columns | limit_columns("difference", "identity", testing.tests(differences, like=main))

    def _scale(self, reading: str, holds_for_means: bool) -> Rows:
        moved = self.request.keys.moved
        return {
            "reading": reading,
            "holds_for_means": holds_for_means,
            "compared": json.dumps(self.request.across),
            "is_date": moved is not None and self.variables[moved].is_date,
        }

    def _testing(self, rows: int) -> Testing:
        method = self.request.keys.adjustment if self.asked.has_p_values else "none"
        return Testing(self.study, method, rows // self.request.compared)

    def _contrast_rows(self, shown: Rows, columns: Rows, testing: Testing, changes: list[Array]) -> NamedRows:
        family = self.request.contrasts
        assert family
        starts = np.repeat(np.arange(testing.families) * self.request.compared, len(family))
        kept = {*map(self._column_name, self.request.keys.within), "equals"}
        within = {
            name: [own[row] for row in starts] if isinstance(own, list) else own[starts]
            for name, own in shown.items()
            if name in kept
        }
        yield (
            "contrasts",
            {"contrast": family.names * testing.families, **within, **columns, "adjust": testing.method},
        )
        parts: Rows = {"words": list(map(json.dumps, family.words)) * testing.families}
        yield "contrast_parts", parts | dict(zip(("first_change", "second_change"), changes, strict=False))

    def _letters(self, values: Array, contrasts: Rows) -> Rows:
        """Without p-values, two means differ if their contrast's limits exclude zero."""
        family = self.request.contrasts
        if family is None or self.request.keys.kind != "pairwise":
            return {}
        differ = (contrasts["conf_low"] > 0) | (contrasts["conf_high"] < 0)
        if self.asked.has_p_values:
            differ = contrasts["p_value"] < 1 - self.study.spec.confidence
        by_family = partial(np.split, indices_or_sections=len(values) // self.request.compared)
        runs = zip(*map(by_family, (values, differ, np.isnan(contrasts["std_error"]))), strict=True)
        return {"letters": [one for own, *tests in runs for one in letters_of(own, family.sums.rows, *tests)]}

    def _column_name(self, variable: str) -> str:
        is_taken = variable in (*FIRST_COLUMNS, *OWN_COLUMNS, *self.study.case.labels)
        return f"`{variable}`" if is_taken else variable

    def _variable_columns(self, cells: Cells) -> Rows:
        variables = self.variables
        return {
            self._column_name(name): (
                variables[name].labels(column)
                if isinstance(column, Factor) or variables[name].is_date
                else column
            )
            for name, column in cells.items()
        }
