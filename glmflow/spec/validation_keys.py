"""The keys of `validate`: the refits that test a ranking."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from glmflow.spec.fields import (
    SpecSection,
    Text,
    distinct,
    key,
    listed,
    switch,
    word_or_count,
)

MOST_RESAMPLES = 100_000

Folds = Annotated[int | Literal["loo"], word_or_count("loo", 2, MOST_RESAMPLES)]
Sizes = Annotated[
    tuple[Annotated[int, Field(ge=2, le=10_000_000)], ...],
    BeforeValidator(listed, json_schema_input_type=int | list[int]),
    AfterValidator(distinct),
]


class CrossValidation(SpecSection):
    """How rows are held out."""

    folds: Folds = key("How many folds, or `loo`.", 10)
    group: Text | None = key("A column with one fold for each of its values.")

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.group and "folds" in self.model_fields_set:
            raise ValueError("has both `folds` and `group`. Keep one")
        return self


class PowerAnalysis(SpecSection):
    """The power to detect each term, by simulation from a fitted model."""

    model: Text | None = key("The model to simulate from. Default: the best.")
    n: Sizes = key("The numbers of rows to try.", ..., min_length=1, max_length=100)
    simulations: int = key("Simulations for each number of rows.", 500, ge=1, le=MOST_RESAMPLES)
    coefficients: dict[str, float] = key("Assumed values, by name, in place of the estimates.", {})


class Validation(SpecSection):
    """Refits that show how far the ranking can be trusted."""

    cross_validation: Annotated[
        CrossValidation | None, BeforeValidator(switch, json_schema_input_type=CrossValidation | bool)
    ] = key("Score each candidate on rows held out.")
    subsamples: int | None = key("Subsamples on which to count each winner.", ge=0, le=MOST_RESAMPLES)
    bootstrap: int | None = key("Simulations for p-values and limits.", ge=0, le=MOST_RESAMPLES)
    influence: bool | None = key("Find the rows that decide the winner, by leaving out each in turn.")
    power: PowerAnalysis | None = key("A power analysis by simulation.")
