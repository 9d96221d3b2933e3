"""The keys under `means`: the study's own questions to a model."""

from fractions import Fraction
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, PlainValidator, model_validator

from glmflow.errors import nearest
from glmflow.spec.fields import SpecSection, Text, Texts, Words, distinct, key, listed

ContrastKind = Literal["none", "pairwise", "control", "consecutive", "interaction"]
Adjust = Literal["tukey", "dunnett", "holm", "bonferroni", "fdr", "none"]
Weights = dict[str, tuple[float, ...]]

USUAL_ADJUSTMENTS: dict[str, Adjust] = {"pairwise": "tukey", "control": "dunnett", "consecutive": "dunnett"}
ZERO_SUM = 1e-9  # of the largest weight
MOST_TARGETS = 100


def _contrasts(written: Any) -> ContrastKind | Weights:
    kinds: tuple[ContrastKind, ...] = get_args(ContrastKind)
    if isinstance(written, dict):
        return {name: _weights(name, own) for name, own in written.items()} or "none"
    if not isinstance(written, str):
        raise ValueError("needs a name for each list of weights. Write them as in {trend: [-1, 0, 1]}")
    if written not in kinds:
        close = nearest(written, kinds)
        mend = f"Did you mean `{close}`?" if close else f"The choices are: {', '.join(kinds)}, or weights"
        raise ValueError(f"cannot be `{written.rstrip('.')}`. {mend}".rstrip("?"))
    return kinds[kinds.index(written)]


def _weights(name: str, written: Any) -> tuple[float, ...]:
    """Weights that miss zero, as three of -0.33 do, would add a share of the overall mean to the contrast."""
    try:
        texts = written if isinstance(written, list) else ["no list"]
        weights = tuple(_ratio(text.replace("−", "-")) for text in texts)
    except (ValueError, ZeroDivisionError, AttributeError, OverflowError):
        mend = "Write one number for each mean, as in [1, -1/2, -1/2]"
        raise ValueError(f"needs a list of numbers for `{name}`. {mend}") from None
    if not any(weights):
        raise ValueError(
            f"gives `{name}` no weight but 0. Give the means to compare weights such as 1 and -1"
        )
    if abs(sum(weights)) > ZERO_SUM * max(map(abs, weights)):
        raise ValueError(
            f"gives `{name}` weights that sum to {sum(weights):.3g}, so it compares nothing. "
            "Make them sum to 0, with fractions such as -1/3 where decimals would be rounded"
        )
    return weights


def _ratio(text: str) -> float:
    numerator, _, denominator = text.partition("/")
    return float(Fraction(float(numerator)) / Fraction(float(denominator or 1)))


def _anova_type(written: Any) -> Any:
    types = {"2": 2, "ii": 2, "3": 3, "iii": 3, "false": None, "no": None, "none": None}
    if isinstance(written, str) and written.lower() in types:
        return types[written.lower()]
    raise ValueError("must be 2 or 3. Write `anova: 2` unless you need the tests of type III")


AnovaType = Annotated[
    Literal[2, 3] | None,
    BeforeValidator(_anova_type, json_schema_input_type=Literal[2, 3, "II", "III", False]),
]
Contrasts = Annotated[
    Any, PlainValidator(_contrasts, json_schema_input_type=ContrastKind | dict[str, list[float | str]])
]


class Solve(SpecSection):
    """The value of a predictor that gives a response, such as a median lethal dose."""

    variable: Text = key("The numeric column to solve for.", ..., alias="for")
    equals: Annotated[
        tuple[float, ...],
        BeforeValidator(listed, json_schema_input_type=float | list[float]),
        AfterValidator(distinct),
    ] = key("The responses to reach, on their own scale.", ..., min_length=1, max_length=MOST_TARGETS)


class Means(SpecSection):
    """One table of estimated marginal means, of slopes or of solutions, and their contrasts."""

    vary: Texts = key("The factors whose levels get a mean each.", ())
    at: dict[str, Words] = key('The values at which to set variables: a list, or "seq(0, 5, 0.5)".', {})
    within: Texts = key("The factors within whose levels contrasts are taken.", ())
    contrasts: Contrasts = key("Which means to compare: a kind, or `name: [weights]`.", "none")
    control: Text | None = key("The level that `contrasts: control` compares with. Default: the first.")
    adjust: Adjust | None = key("How to allow for making several contrasts. Default: by their kind.")
    slope: Text | None = key("A numeric column whose slopes take the place of the means.")
    solve: Solve | None = key("Find the value of a predictor that gives a response.")

    @property
    def kind(self) -> str:
        """That of its contrasts: a `ContrastKind`, or "weights"."""
        return self.contrasts if isinstance(self.contrasts, str) else "weights"

    @property
    def adjustment(self) -> Adjust:
        return self.adjust or USUAL_ADJUSTMENTS.get(self.kind, "none")

    @property
    def variables(self) -> list[str]:
        """Those that are compared, and then those under `within`."""
        compared = [name for name in dict.fromkeys((*self.vary, *self.at)) if name not in self.within]
        return [*compared, *self.within]

    @property
    def table(self) -> Literal["means", "slopes", "solutions"]:
        return "solutions" if self.solve else "slopes" if self.slope else "means"

    @property
    def moved(self) -> str | None:
        """The variable of a slope or of a solution."""
        return self.solve.variable if self.solve else self.slope

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.slope and self.solve:
            raise ValueError("has both `slope` and `solve`. Ask for each under a name of its own")
        if self.solve and self.solve.variable in self.variables:
            raise ValueError(
                f"both sets `{self.solve.variable}` and solves for it. Keep it under `solve` alone"
            )
        if self.control and self.kind != "control":
            raise ValueError("has `control` without `contrasts: control`. Add that, or remove `control`")
        if self.adjust not in (None, "none") and self.kind == "none":
            raise ValueError("has `adjust`, but no `contrasts` to adjust. Add some, or remove `adjust`")
        if self.adjust == "tukey" and self.kind != "pairwise":
            raise ValueError(
                "has `adjust: tukey`, which is for `contrasts: pairwise` alone. "
                "Write `adjust: dunnett`, which does the same for any contrasts"
            )
        return self
