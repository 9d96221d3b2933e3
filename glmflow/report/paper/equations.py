"""A model's equation in MathML. Each line is a run of small formulas, since a browser cannot wrap one."""

from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup

from glmflow import families
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call
from glmflow.language.terms import RandomTerm, Terms
from glmflow.report.formulas import INTERCEPT, terms_of
from glmflow.report.sets import Row
from glmflow.report.source import Source

LONGEST_RUN = 4  # of one term's coefficients; of more, the first and last are shown
# Each family's name, its arguments, and what they mean. The second argument is what `dispersion` models.
FAMILIES = {
    "gaussian": ("Normal", "μσ", "σ is the standard deviation."),
    "lognormal": ("Lognormal", "μσ", "μ and σ are the mean and standard deviation of the logarithm."),
    "student": ("Student", "μσν", "σ is the scale, and ν the degrees of freedom."),
    "poisson": ("Poisson", "μ", ""),
    "quasipoisson": ("Quasi-Poisson", "μφ", "The variance is φμ."),
    "negbin": ("NegBin", "μθ", "The variance is μ + μ²/θ."),
    "nbinom1": ("NegBin1", "μφ", "The variance is μ(1 + φ)."),
    "binomial": (
        "Binomial",
        "nμ",
        "μ is the probability of success in each of n trials; for yes/no data n is 1.",
    ),
    "quasibinomial": ("Quasi-binomial", "μφn", "The variance of the successes in n trials is φnμ(1 − μ)."),
    "betabinomial": ("Beta-binomial", "μφn", "μ is the mean probability in n trials, and φ its precision."),
    "beta": ("Beta", "μφ", "φ is the precision."),
    "gamma": ("Gamma", "μk", "k is the shape: the variance is μ²/k."),
    "inverse_gaussian": ("Inverse Gaussian", "μλ", "The variance is μ³/λ."),
    "tweedie": ("Tweedie", "μφp", "The variance is φ times μ to the power p."),
}
COEFFICIENTS = {"mean": "β", "zero": "γ", "dispersion": "δ"}

Line = list[Markup]


def equation(source: Source, model: Row, estimates: list[Row]) -> tuple[list[Line], list[str]]:
    """The lines of the equation, and sentences on its symbols. `estimates` are the model's coefficients."""
    terms, left = terms_of(model["formula"]), _text(source.labels.variable(model["left"]))
    names = {
        part: [row["term"] for row in estimates if row["part"] == part and row["note"] != "aliased"]
        for part in COEFFICIENTS
    }
    if model["family"] == "ordinal":
        slopes = [name for name in names["mean"] if not _is_threshold(source, name)]
        at_most = _call("P", left + _operator("≤") + _symbol("j"))
        summands = _summands(source, "β", slopes, terms)
        right = [_sub(_symbol("α"), _symbol("j")), *(_operator("−") + one for one in summands)]
        notes, own = ["α is the threshold above level j."], "σ"
        if names["dispersion"]:
            right[0] = _operator("(") + right[0]
            right[-1] += _operator(")") + _operator("/") + _symbol(own)
            notes.append("σ is the spread of the latent score.")
        lines = [[_linked(model["link"], at_most), _operator("=") + right[0], *right[1:]]]
    else:
        distribution, own, note = _distribution(model)
        mean = _linked(model["link"], _symbol("μ"))
        lines, notes = (
            [[left, *distribution], _equals(mean, _summands(source, "β", names["mean"], terms))],
            [note],
        )
        if zero := model["zero_inflation"] or model["hurdle"]:
            summands = _summands(source, "γ", names["zero"], terms_of(zero))
            lines.append(_equals(_linked(model["zero_link"], _symbol("π")), summands))
            notes.append(f"π is the probability of {'a zero' if model['hurdle'] else 'an extra zero'}.")
    if names["dispersion"] and model["dispersion"]:
        summands = _summands(source, "δ", names["dispersion"], terms_of(model["dispersion"]))
        lines.append(_equals(_call("log", _symbol(own)), summands))
    lines += [_random_line(source, effect, number) for number, effect in enumerate(terms.random, 1)]
    factors = (pair for own in names.values() for name in own for pair in source.labels.factors(name))
    remarks = {
        "A bracket is 1 where it is true, and else 0.": any(_is_level(*pair) for pair in factors),
        "Each f is a penalised smooth function.": terms.smooths,
        "Each b is a random effect, with one value for each level of its group.": terms.random,
        f"Rows are weighted by {model['weights']}.": model["weights"],
    }
    return lines, [note for note in notes if note] + [
        remark for remark, applies in remarks.items() if applies
    ]


def _is_threshold(source: Source, name: str) -> bool:
    pieces = source.labels.factors(name)
    return "|" in name and not all(variable in source.labels.variables for variable, _ in pieces)


def _distribution(model: Row) -> tuple[Line, str, str]:
    name, symbols, note = FAMILIES.get(model["family"]) or _unlisted(model["family"])
    if model["method"] == "robust":
        return [_operator("=") + _symbol("μ") + _operator("+") + _symbol("ε")], "σ", "ε is the error."
    law = _call(name, _operator(",").join(map(_symbol, symbols)))
    if not (model["zero_inflation"] or model["hurdle"]):
        return [_operator("∼") + law], symbols[1:2], note
    note = note and f"Apart from the zero part, {note[0].lower()}{note[1:]}"
    law += _text("\N{NO-BREAK SPACE}above 0") if model["hurdle"] else ""
    zero = _operator("=") + _number(0) + _text("\N{NO-BREAK SPACE}with probability\N{NO-BREAK SPACE}")
    return (
        [zero + _symbol("π") + _operator(","), _text("\N{THIN SPACE}else") + _operator("∼") + law],
        symbols[1:2],
        note,
    )


def _unlisted(family: str) -> tuple[str, str, str]:
    """A family that was added in a file of its own goes by its name there."""
    own = families.FAMILIES[family].parameters
    symbols = "φψω"[: len(own)]
    meanings = ", ".join(f"{symbol} is {name}" for symbol, name in zip(symbols, own, strict=False))
    return family, f"μ{symbols}", meanings and f"The mean is μ, {meanings}."


def _summands(source: Source, letter: str, names: list[str], terms: Terms) -> Line:
    summands: Line = []
    numbered = enumerate(names, 0 if INTERCEPT in names else 1)
    for _, run in groupby(numbered, lambda one: [pair[0] for pair in source.labels.factors(one[1])]):
        own = [_sub(_symbol(letter), _number(number)) + _columns(source, name) for number, name in run]
        summands += own if len(own) <= LONGEST_RUN else [own[0], _symbol("⋯"), own[-1]]
    summands += [_smooth(source, call, number) for number, call in enumerate(terms.smooths, 1)]
    for effect in terms.random:
        summands += [b + _columns(source, name) for b, name in _effects(source, effect)]
    return summands + [
        _text(source.labels.variable(deparse(offset).replace(" * ", " · "))) for offset in terms.offsets
    ]


def _is_level(variable: str, level: str) -> bool:
    return bool(level) and not variable.startswith(("poly(", "ns(", "bs("))


def _columns(source: Source, name: str) -> Markup:
    product = Markup()
    for variable, level in source.labels.factors(name) if name != INTERCEPT else ():
        words = source.labels.variable(variable)
        column = _text(f"[{words} = {level}]" if _is_level(variable, level) else words)
        product += _operator("·") + (
            _sub(column, _text(level)) if level and not _is_level(variable, level) else column
        )
    return product


def _smooth(source: Source, call: Call, number: int) -> Markup:
    by = [source.labels.variable(deparse(value)) for keyword, value in call.keywords if keyword == "by"]
    covariates = ", ".join(source.labels.variable(deparse(argument)) for argument in call.arguments)
    return _sub(_symbol("f"), _number(number)) + _text(
        f"({covariates}{''.join(f', by {one}' for one in by)})"
    )


def _effects(source: Source, effect: RandomTerm) -> Iterator[tuple[Markup, str]]:
    group = str(source.label(effect.group_label))
    names = [INTERCEPT] * effect.effects.intercept + [term.label for term in effect.effects.terms]
    for place, name in enumerate(names, 1 - effect.effects.intercept):
        yield _sub(_symbol("b"), _text(f"{place}, {group}" if names != [INTERCEPT] else group)), name


def _random_line(source: Source, effect: RandomTerm, number: int) -> Line:
    effects = [b for b, _ in _effects(source, effect)]
    # A slope may be a factor with several columns, so only a lone intercept is surely one number.
    spread = _sub(_symbol("Σ" if effect.effects.terms else "σ"), _number(number))
    law = _operator("∼") + _call("Normal", _number(0) + _operator(",") + spread)
    independent = [_text(", uncorrelated")] if len(effects) > 1 and not effect.correlated else []
    return [_operator(",").join(effects), law, *independent]


def _equals(left: Markup, summands: Line) -> Line:
    first, *rest = summands or [_number(0)]
    return [left, _operator("=") + first, *(_operator("+") + summand for summand in rest)]


def _linked(link: str, mean: Markup) -> Markup:
    forms = {
        "identity": "{}",
        "sqrt": "<msqrt>{}</msqrt>",
        "inverse": "<msup>{}<mn>−1</mn></msup>",
        "inverse_squared": "<msup>{}<mn>−2</mn></msup>",
    }
    return Markup(forms[link]).format(mean) if link in forms else _call(link, mean)


def _call(name: str, inside: Markup) -> Markup:
    pattern = '<mi mathvariant="normal">{}</mi><mo stretchy="false">(</mo>{}<mo stretchy="false">)</mo>'
    return Markup(pattern).format(name, inside)


def _sub(base: Markup, index: Markup) -> Markup:
    return Markup("<msub>{}{}</msub>").format(base, index)


def _symbol(letter: str) -> Markup:
    return Markup("<mi>{}</mi>").format(letter)


def _number(value: int) -> Markup:
    return Markup("<mn>{}</mn>").format(value)


def _operator(sign: str) -> Markup:
    return Markup('<mo form="infix">{}</mo>').format(sign)


def _text(words: str) -> Markup:
    return Markup("<mtext>{}</mtext>").format(words)
