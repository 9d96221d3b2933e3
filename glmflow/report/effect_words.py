"""Each effect as a sentence. It says what goes with what, and never that one thing causes another."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from glmflow.language.factors import label_number
from glmflow.report import numbers
from glmflow.report.sets import Row
from glmflow.report.source import Source
from glmflow.report.text import Text, listed, say

MOST_ITEMS = 8
LARGEST_PERCENT = 2  # a greater ratio reads better as "4.2 times"
DATE_STEPS = {365.25: "year", 30.0: "30 days", 1.0: "day", 1 / 24: "hour"}
DEPENDS = "In this model the association with {x} depends on {others}. "
TURNS = {"peak": "highest", "trough": "lowest"}


@dataclass(frozen=True)
class Statement:
    """A sentence, or the opening of one that `items` complete."""

    text: Text
    items: Sequence[Text] = ()


def value_text(label: str) -> str:
    """A level as it is, and a number with no more digits than a reader wants."""
    number = label_number(label)
    if number is None or len(label) <= 7:
        return label if number is None else label.replace("-", numbers.MINUS)
    return (
        numbers.significant(number, 3) if abs(number) < 1e3 else f"{number:,.0f}".replace("-", numbers.MINUS)
    )


def limits_name(source: Source, about: Row) -> str:
    return f"{source.level} {'credible ' if about['method'] == 'bayes' else ''}limits"


class Wording:
    """`about` is the model's row of `effect_models`. Only profiles show the signs of `settled` slopes."""

    def __init__(self, source: Source, about: Row, settled: Collection[str] = ()) -> None:
        self.settled = settled
        self.source, self.about, self.limits = source, about, limits_name(source, about)
        self.response = source.label(about["response"])

    def statements(self, rows: Sequence[Row]) -> Iterator[Statement]:
        told = set()
        for (part, x, form), run in groupby(rows, lambda row: (row["part"], row["variable"], row["form"])):
            own = list(run)
            if form == "course":
                # A surface is told along one of its variables only.
                surface = (part, frozenset([x, *dict(json.loads(own[0]["where"]))]))
                if surface in told:
                    continue
                told.add(surface)
            if form == "tangled":
                pattern = DEPENDS + "There are too many combinations to list."
                yield Statement(say(pattern, x=self._x(own[0]), others=self._partners(own[0])))
            elif form in ("course", "levels"):
                yield self._values(own)
            else:
                yield self._comparisons(own)

    def event(self) -> Text:
        """What a binomial model gives the probability of."""
        if self.about["success"]:
            return say("{y} = {level}", y=self.response, level=self.about["success"])
        is_column = self.about["measure"] == "outcome" and "(" not in self.about["response"]
        return say("{y} = 1" if is_column else "{y}", y=self.response)

    def _subject(self, row: Row) -> Text:
        measure, odds = self.about["measure"], row.get("reading") == "odds"
        chance = "the odds of" if odds else "the probability of"
        if row["part"] == "zero":
            return say(
                "{chance} {zero}",
                chance=chance,
                zero="a zero" if self.about["zero_kind"] == "hurdle" else "an extra zero",
            )
        if measure == "class":
            latent = (
                "the latent score behind {y}" if row.get("reading") else "the expected class number of {y}"
            )
            return say("the odds of a higher class of {y}" if odds else latent, y=self.response)
        if measure in ("outcome", "share"):
            subject = say("{chance} {event}", chance=chance, event=self.event())
        elif odds:
            subject = say("the odds of the expected proportion {y}", y=self.response)
        else:
            kind = {"geometric": "geometric mean of", "typical": "back-transformed mean of"}.get(
                measure, "expected value of"
            )
            subject = say("the {kind} {y}", kind=kind, y=self.response)
        if not self.about["zero_kind"]:
            return subject
        if self.about["zero_kind"] != "hurdle":
            return say("{subject} apart from extra zeros", subject=subject)
        where = (
            "in the main part, before its zeros are cut off,"
            if self.about["truncated"]
            else "where it is above zero"
        )
        return say("{subject} {where}", subject=subject, where=where)

    def _x(self, row: Row) -> object:
        return self.source.label(row["variable"])

    def _partners(self, row: Row) -> Text:
        return listed([self.source.label(name) for name, _ in json.loads(row["where"])])

    def _where(self, row: Row) -> Text:
        settings = [
            say("{x} is {value}", x=self.source.label(x), value=value_text(v))
            for x, v in json.loads(row["where"])
        ]
        return say("where {settings}", settings=listed(settings, most=len(settings)))

    def _comparison(self, row: Row) -> Text:
        x, step = self._x(row), row.get("step")
        if row["form"] == "level":
            return say("Compared with {x} = {baseline}", x=x, baseline=value_text(row["baseline"]))
        if row["form"] == "span":
            pattern = "Over the whole span of {x}, from {first} to {last}"
            return say(pattern, x=x, first=value_text(row["baseline"]), last=value_text(row["level"]))
        if row["form"] == "factor":
            return say("For each doubling of {x}" if step == 2 else "For each 10% rise in {x}", x=x)
        if row["is_date"]:
            return say("For each further {step} of {x}", step=DATE_STEPS[row["step"]], x=x)
        size = f"{step:,.0f}" if 1 <= row["step"] < 1e9 else numbers.significant(step, 1)
        return say("For each rise of {step} in {x}", step=size, x=x)

    def _comparisons(self, rows: list[Row]) -> Statement:
        first = rows[0]
        verb = "are" if first["reading"] == "odds" else "is"
        words = {"lead": self._comparison(first), "subject": self._subject(first), "verb": verb}
        interacts = first["where"] != "[]"
        one_level = first["form"] == "level" and len({row["level"] for row in rows}) == 1
        if one_level:
            level, baseline = value_text(first["level"]), value_text(first["baseline"])
            pattern = "Where {x} is {level} rather than {baseline}"
            words["lead"] = say(pattern, x=self._x(first), level=level, baseline=baseline)
        if len(rows) == 1:
            pattern = "{lead}, {subject} {verb} {change}.{greatest}"
            if first["estimate"] is None:
                pattern = "{lead}, the difference in {subject} is {change}."
            return Statement(
                say(pattern, change=self._change(first), greatest=self._greatest(first), **words)
            )
        opening = say(DEPENDS, x=self._x(first), others=self._partners(first))
        known = [row for row in rows if row["estimate"] is not None]
        if len(known) <= MOST_ITEMS:
            pattern = "{opening}{lead}, {subject} {verb}:"
            shown = rows if len(rows) <= MOST_ITEMS else known or rows[:1]
        else:
            pattern = "{opening}{lead}, {subject} {verb}, at the two extremes of {count} comparisons:"
            known.sort(key=lambda row: row["estimate"])
            shown = [known[0], known[-1]]
        text = say(pattern, opening=opening if interacts else "", count=numbers.count(len(known)), **words)
        return Statement(text, [self._item(row, first["form"] == "level" and not one_level) for row in shown])

    def _item(self, row: Row, names_level: bool) -> Text:
        if not names_level:
            return say("{where}: {change}", where=self._where(row), change=self._change(row))
        level = f"{'for' if label_number(row['level']) is None else 'at'} {value_text(row['level'])}"
        pattern = "{level}: {change}" if row["where"] == "[]" else "{level}, {where}: {change}"
        return say(pattern, level=level, where=self._where(row), change=self._change(row))

    def _change(self, row: Row) -> str:
        estimate, low, high = row["estimate"], row["conf_low"], row["conf_high"]
        if estimate is None:
            return (
                "not finite, as the data are separated"
                if row["runs_away"]
                else "not estimable from these data"
            )
        if row["reading"] not in ("ratio", "odds"):
            size, ends = _differences(estimate, low, high)
            return f"{size} ({self.limits} {ends})"
        name = "odds ratio" if row["reading"] == "odds" else self.about["ratio_name"]
        value, ends = _ratios(estimate, low, high)
        size = f"{value} times as high" if estimate >= LARGEST_PERCENT else _percent(estimate)
        is_settled = row["part"] == "mean" and f"{row['variable']}{row.get('level') or ''}" in self.settled
        doubt = "; direction unclear" if low < 1 < high and not is_settled else ""
        return f"{size} ({name} {value}; {self.limits} {ends}{doubt})"

    def _greatest(self, row: Row) -> str:
        if row.get("greatest") is None or self.about["measure"] == "class":
            return ""
        if abs(row["greatest"]) > 0.99:  # a bound of 100 points says nothing
            return ""
        points = numbers.significant(abs(row["greatest"]) * 100, 2)
        what = (
            "proportion"
            if row["part"] == "mean" and self.about["measure"] in ("mean", "proportion")
            else "probability"
        )
        return f" In {what}, that is at most {points} percentage points, reached near 50%."

    def _values(self, rows: list[Row]) -> Statement:
        """Where no one number holds throughout, the values themselves."""
        first, x = rows[0], self._x(rows[0])
        runs = [list(run) for _, run in groupby(rows, lambda row: row["where"])]
        subject = self._subject({"part": first["part"]})
        if len(runs) > MOST_ITEMS / 2 or len(runs[0]) > MOST_ITEMS:
            pattern = DEPENDS + "The figure gives {subject}."
            pattern = pattern if len(runs) > 1 else "The figure gives {subject} for each level of {x}."
            return Statement(say(pattern, subject=subject, x=x, others=self._partners(first)))
        words = {"x": x, "subject": subject, "limits": self.limits}
        lead = "Across the range of {x}" if first["form"] == "course" else "By {x}"
        lead += ", with the other predictors held as in the figure" * bool(self.about["several"])
        if len(runs) == 1:
            items = [say("{level}: {value}", level=self._place(row), value=self._value(row)) for row in rows]
            return Statement(say(lead + ", {subject} (with {limits}) is:", **words), items)
        items = [say("{where}, {values}", where=self._where(run[0]), values=self._run(run)) for run in runs]
        pattern = DEPENDS + lead + ", {subject} (with {limits}) is:"
        return Statement(say(pattern, others=self._partners(first), **words), items)

    def _run(self, rows: list[Row]) -> Text:
        """One line of a figure, from left to right."""
        values = "; ".join(f"{self._place(row)}, {self._value(row)}" for row in rows)
        return say("along {x}: {values}", x=self._x(rows[0]), values=values)

    def _place(self, row: Row) -> str:
        level, turn = value_text(row["level"]), TURNS.get(row.get("mark") or "")
        if turn:
            return f"at its {turn}, near {level}"
        return f"{'for' if row['form'] == 'levels' and label_number(row['level']) is None else 'at'} {level}"

    def _value(self, row: Row) -> str:
        estimate, low, high = row["estimate"], row["conf_low"], row["conf_high"]
        if estimate is None:
            return "not estimable"
        if low is None or high is None:
            return f"{numbers.fixed(estimate, 3)} (at a boundary, so without limits)"
        error = min(estimate - low, high - estimate) / 2
        value, first, last = (numbers.to_error(one, error) for one in (estimate, low, high))
        return f"{value} ({first} to {last})"


def _differences(estimate: float, low: float, high: float) -> tuple[str, str]:
    """Sizes with their directions in words, so that no sign has to be read against "lower"."""

    def size(value: float) -> str:
        shown = numbers.to_error(abs(value), (high - low) / 4)
        return shown if float(shown.replace(numbers.MINUS, "-")) else numbers.significant(abs(value), 1)

    change = f"{size(estimate)} {'lower' if estimate < 0 else 'higher'}"
    if low < 0 < high:
        return change, f"{size(low)} lower to {size(high)} higher"
    return change, " to ".join(map(size, sorted((low, high), key=abs)))


def _ratios(estimate: float, low: float, high: float) -> tuple[str, str]:
    """With enough digits to tell the ratio from its limits, and them from 1."""

    def show(value: float) -> str:
        if not 0.1 < value < 10:
            return numbers.significant(value, 2 if high > 2 * low else 3)
        shown = numbers.to_error(value, min((high - low) / 2, 0.5))
        return numbers.to_error(value, abs(value - 1) * 10) if float(shown) == 1 != value else shown

    return show(estimate), f"{show(low)} to {show(high)}"


def _percent(ratio: float) -> str:
    change = abs(ratio - 1) * 100
    if ratio < 0.005:
        return "over 99% lower"
    return f"{numbers.significant(change, 3 if change >= 99.5 else 2)}% {'higher' if ratio > 1 else 'lower'}"


def reading_note(source: Source, about: Row) -> Text:
    """What holds for all of a model's sentences."""
    parts: list[object] = []
    if about["several"]:
        parts.append("Each comparison holds the model's other predictors fixed. ")
    if about["mixed"]:
        parts.append(
            "Comparisons are within a group, and values are for a group whose random effects are zero. "
        )
    if exposures := json.loads(about["exposures"]):
        names = listed([source.label(name) for name, _ in exposures])
        parts.append(say("Comparisons are at equal {names}, which the offset allows for. ", names=names))
    return Text(tuple(parts))
