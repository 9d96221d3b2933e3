"""Each predictor's effect as one comparison, which the report puts into words.

What a step in a predictor does is read from the design's own columns, so `scale(x)`, `I(x / 10)` and
`log10(x)` are all stated in the data's units.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.problem import Predictor
from glmflow.inference.effects.predictors import FocalPredictors, Focus, arranged, span_of
from glmflow.inference.effects.subjects import WHOLE, Subject, subjects_of, whole_subject
from glmflow.inference.frames import Rows
from glmflow.inference.means.grid import crossed
from glmflow.language.values import Column
from glmflow.model.gaps import Gap, notes_of
from glmflow.model.uncertainty import Estimates

MOST_PREDICTORS = 24
MOST_CONDITIONS = 200
FEW = 4  # comparisons that are worth listing for the second variable of an interaction
PROBES = 7
CURVE_POINTS = 61
NO_CHANGE = 1e-6  # on the link scale
DATE_STEPS = ((730, 365.25), (90, 30.0), (2, 1.0), (0, 1 / 24))  # the least span in days, and its step


def statements(predictors: FocalPredictors, confidence: float, time: str | None) -> Iterator[Rows]:
    """A row for each comparison. `where` sets every variable that the predictor interacts with.

    Those of the whole response come first. A part's that would only repeat them `is_repeated`.
    """
    model = predictors.model
    subjects = subjects_of(model, predictors.grid.at({}, model))
    whole = whole_subject(model)
    of_parts = []
    as_whole = defaultdict(list)
    for subject in subjects:
        for focus, partners in _told(predictors, predictors.groups(subject.part)):
            scales_whole = whole is not None and _scales_whole(predictors, subject, focus)
            for rows in _statement(predictors, subject, focus, partners, confidence, time):
                is_repeated = scales_whole and rows.get("reading") == "ratio"
                of_parts.append({**rows, "is_repeated": is_repeated})
                if is_repeated:
                    as_whole[focus.name].append({**rows, "part": WHOLE})
    if whole is not None:
        for focus, partners in _told(predictors, predictors.groups()):
            own = as_whole[focus.name] or _statement(predictors, whole, focus, partners, confidence, time)
            yield from ({**rows, "is_repeated": False} for rows in own)
    yield from of_parts


def marginal_statements(predictors: FocalPredictors, confidence: float) -> Iterator[Rows]:
    """For each predictor in an interaction, with its partners at their means or averaged over."""
    model = predictors.model
    names = list(dict.fromkeys(name for group in predictors.groups() if len(group) > 1 for name in group))
    if not names:
        return
    subject = whole_subject(model) or subjects_of(model, predictors.grid.at({}, model))[0]
    for name in names[:MOST_PREDICTORS]:
        yield from _statement(predictors, subject, predictors[name], [], confidence, None)


def _told(predictors: FocalPredictors, groups: list[list[str]]) -> Iterator[tuple[Focus, list[Focus]]]:
    """Each predictor that gets a sentence, with those that it interacts with."""
    leading = {arranged([predictors[name] for name in group])[0].name for group in groups}
    for name in list(dict.fromkeys(name for group in groups for name in group))[:MOST_PREDICTORS]:
        focus = predictors[name]
        others = dict.fromkeys(other for group in groups if name in group for other in group)
        partners = [predictors[other] for other in others if other != name]
        if name not in leading or len(partners) > 1:
            partners = [partner.extremes() for partner in partners]
        conditions = prod(len(partner.labels) for partner in partners)
        if name in leading or conditions * (len(focus.labels) - 1 if focus.has_levels else 1) <= FEW:
            yield focus, partners


def _statement(
    predictors: FocalPredictors,
    subject: Subject,
    focus: Focus,
    partners: list[Focus],
    confidence: float,
    time: str | None,
) -> Iterator[Rows]:
    keys = {"model": subject.model.name, "part": subject.part, "variable": focus.title}
    if prod(len(partner.labels) for partner in partners) > MOST_CONDITIONS:
        yield {**keys, "form": "tangled", "where": _as_text(partners, [0] * len(partners))}
        return
    # No one step does the same to the whole response everywhere, so a number's typical values are compared.
    shown = focus.from_nothing() if subject.part == WHOLE else focus
    effect = PredictorEffect(predictors, subject, shown, partners, confidence)
    by_values = focus.has_levels or subject.part == WHOLE
    for rows in effect.of_levels() if by_values else effect.of_number(focus.name == time):
        yield {**keys, "is_date": focus.variable.is_date, **rows}


def _scales_whole(predictors: FocalPredictors, subject: Subject, focus: Focus) -> bool:
    """Whether a ratio that it gives to the mean's part is that of the whole expected response too."""
    model = predictors.model
    if subject.part != "mean" or model.family.truncates:
        return False
    elsewhere = {part: terms for part, terms in model.candidate.formulas.items() if part != "mean"}
    offsets = [offset for terms in elsewhere.values() for offset in terms.offsets]
    groups = predictors.groups(*elsewhere) if elsewhere else []
    return not any(focus.name in names for names in (*groups, predictors.varying_in(offsets)))


def sensible_step(span: float, is_date: bool = False) -> float:
    """One unit where that is neither a sliver of the range nor most of it; else a power of ten."""
    if is_date:
        return next(step for least, step in DATE_STEPS if span >= least)
    return 1.0 if 2 <= span <= 100 else float(10.0 ** np.floor(np.log10(span / 4)))


def _as_text(partners: Sequence[Focus], positions: Sequence[int]) -> str:
    return json.dumps(
        [[partner.title, partner.labels[at]] for partner, at in zip(partners, positions, strict=True)]
    )


class PredictorEffect:
    """The effect of `focus` on `subject`, at each combination of the values of its `partners`."""

    def __init__(
        self,
        predictors: FocalPredictors,
        subject: Subject,
        focus: Focus,
        partners: list[Focus],
        confidence: float,
    ) -> None:
        self.grid = predictors.grid
        self.subject = subject
        self.focus = focus
        self.confidence = confidence
        self.partners = {partner.name: partner.values for partner in partners}
        # The first partner changes fastest, as in `crossed`.
        positions = product(*(range(len(partner.labels)) for partner in reversed(partners)))
        self.where = [_as_text(partners, at[::-1]) for at in positions]

    def at(self, values: Column) -> tuple[Predictor, ...]:
        """The rows run through `values` for each condition in turn."""
        return self.grid.at(crossed({self.focus.name: values, **self.partners}), self.subject.model)

    def of_levels(self) -> Iterator[Rows]:
        labels = self.focus.labels
        predictors = self.at(self.focus.values)
        if self.subject.has_one_effect:
            rows = self._compared(predictors, len(labels), np.arange(1, len(labels)))
            yield {"form": "level", "level": labels[1:] * len(self.where), "baseline": labels[0], **rows}
        else:
            yield {
                "form": "levels",
                "level": labels * len(self.where),
                **self._values(self.focus.values),
            }

    def of_number(self, is_time: bool) -> Iterator[Rows]:
        if not self.subject.has_one_effect:
            yield self._course()
        elif stepped := self.stepped():
            predictors, form = stepped
            rows = self._compared(predictors, PROBES + 1, np.array([PROBES]))
            yield {**form, **rows, **self._greatest(rows)}
            if is_time and (form["form"] == "factor" or np.ptp(self.focus.variable.ends) > form["step"]):
                yield self._span(predictors)
        else:
            yield self._course()
            if is_time:
                yield self._span(self._evenly()[0])

    def stepped(self) -> tuple[tuple[Predictor, ...], Rows] | None:
        """If one step or factor does the same everywhere: the probes and then that step, and what it is."""
        even, step = self._evenly()
        if self._is_straight(even):
            return even, {"form": "step", "step": step}
        logged = self._if_logged()
        return logged and (logged[0], {"form": "factor", "step": logged[1]})

    def _evenly(self) -> tuple[tuple[Predictor, ...], float]:
        low, high = self.focus.variable.ends
        step = sensible_step(high - low, self.focus.variable.is_date)
        return self.at(np.r_[span_of(self.focus, PROBES), low + step]), step

    def _if_logged(self) -> tuple[tuple[Predictor, ...], float] | None:
        """A doubling; or a tenth more, where the data hold no doubling and the formula asks for none."""
        low, high = self.focus.variable.ends
        if low <= 0 or self.focus.variable.is_date:
            return None
        asks = any(
            getattr(one, "function", "") == "log2" and self.focus.name in self.grid.variables.names_in([one])
            for one in self.grid.expressions
        )
        factor = 2.0 if asks or high >= 2 * low else 1.1
        if high < factor * low and not asks:
            return None
        predictors = self.at(np.r_[span_of(self.focus, PROBES, geometric=True), low * factor])
        return (predictors, factor) if self._is_straight(predictors) else None

    def _is_straight(self, predictors: Sequence[Predictor]) -> bool:
        """Whether every column rises evenly over the probes. A smooth or a class boundary never does."""
        own = predictors[self.subject.model.family.position(self.subject.part)]
        return own.rises_evenly(np.arange(own.columns.rows).reshape(-1, PROBES + 1)[:, :PROBES])

    def _span(self, predictors: Sequence[Predictor]) -> Rows:
        first, last = self.focus.variable.labels(self.focus.variable.ends)
        rows = self._compared(predictors, PROBES + 1, np.array([PROBES - 1]))
        return {"form": "span", "baseline": first, "level": last, **rows}

    def _compared(self, predictors: Sequence[Predictor], size: int, positions: Index) -> Rows:
        """Those at `positions` against the first of the `size` values, in each condition."""
        starts = np.repeat(np.arange(len(self.where)) * size, len(positions))
        compared = starts + np.tile(positions, len(self.where))
        rows = self.read(self.subject.differences(predictors, compared, starts))
        return {"where": [text for text in self.where for _ in positions], **rows}

    def read(self, differences: Estimates) -> Rows:
        """Differences on the link scale, as the subject's own measure."""
        estimate = differences.value
        reading = self.subject.reading
        low, high = np.sort(reading.of(differences.limits(self.confidence)), axis=0)
        return {
            "reading": reading.kind,
            "estimate": np.where(np.isnan(low), np.nan, reading.of(estimate)),
            "conf_low": low,
            "conf_high": high,
            "runs_away": (differences.gaps == Gap.INFINITE) & is_change(estimate),
            "note": notes_of(differences.gaps),
        }

    def _greatest(self, rows: Rows) -> Rows:
        """A shift d in the log odds moves a probability by at most tanh(d / 4), about d / 4."""
        if self.subject.reading.kind != "odds":
            return {}
        with np.errstate(divide="ignore"):
            return {"greatest": np.tanh(np.log(rows["estimate"]) / 4)}

    def _values(self, values: Column) -> Rows:
        rows = self.grid.design_of(crossed({self.focus.name: values, **self.partners}), self.subject.model)
        estimate, _, low, high = self.subject.values(rows).estimate(self.confidence)
        where = [text for text in self.where for _ in range(len(values))]
        return {"where": where, "estimate": estimate, "conf_low": low, "conf_high": high}

    def _course(self) -> Rows:
        """Where no one number holds throughout: the values at both ends, and at any peak or trough."""
        variable = self.focus.variable
        skewed = bool(variable.ends[0] > 0 and variable.ends[1] > 100 * variable.ends[0])
        between = variable.rounded(span_of(self.focus, CURVE_POINTS, skewed))[1:-1]
        values = np.unique(np.r_[between, variable.ends])
        rows = self._values(values)
        kept, marks = [], []
        for k, curve in enumerate(rows["estimate"].reshape(-1, len(values))):
            turns = {}
            if np.isfinite(curve).all():
                turns = {int(curve.argmax()): "peak", int(curve.argmin()): "trough"}
            for place, mark in sorted({**turns, 0: "start", len(values) - 1: "end"}.items()):
                kept.append(k * len(values) + place)
                marks.append(mark)
        at = np.array(kept)
        return {
            "form": "course",
            "mark": marks,
            "level": variable.labels(values[at % len(values)]),
            "where": [rows["where"][k] for k in kept],
            **{name: rows[name][at] for name in ("estimate", "conf_low", "conf_high")},
        }


def is_change(difference: Array) -> Mask:
    """One without limits has run away. A curve that has gone flat lacks limits too, but changes nothing."""
    return np.asarray(np.isfinite(difference) & (np.abs(difference) > NO_CHANGE))
