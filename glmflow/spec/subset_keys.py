"""The keys that a dredge has beside a model's: which subsets are allowed, and how they are searched."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from glmflow.spec.fields import SpecSection, Text, TextLists, Texts, distinct, key, listed

MOST_KEPT = 10_000

SearchKind = Literal["all", "best", "stepwise"]
Direction = Literal["both", "backward", "forward"]
Parts = Annotated[
    tuple[Literal["mean", "zero", "dispersion"], ...],
    BeforeValidator(listed, json_schema_input_type=str | list[str]),
    AfterValidator(distinct),
]


class SubsetKeys(SpecSection):
    vary: Parts = key("The parts whose terms come and go: mean, zero, dispersion.", ("mean",), min_length=1)
    fixed: Texts = key("Terms that every subset holds. Offsets and random effects always are.", ())
    min_terms: int = key("The fewest terms in a subset.", 0, ge=0)
    max_terms: int | None = key("The most terms in a subset.", ge=0)
    never_together: TextLists = key("Lists of terms that may not share a subset.", ())
    max_correlation: float | None = key(
        "The largest |r| between a subset's numeric main effects.", ge=0, le=1
    )
    rule: Text | None = key("A condition on a subset's terms, such as `(a | b) & dc(b, c)`.")
    search: SearchKind | None = key("How to search. Default: all, or best where those are too many.")
    keep: int = key("How many subsets `search: best` returns.", 1000, ge=1, le=MOST_KEPT)
    direction: Direction = key("Which way `search: stepwise` may step.", "both")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.max_terms is not None and self.min_terms > self.max_terms:
            raise ValueError("has `min_terms` above `max_terms`, which leaves no subset")
        if "keep" in self.model_fields_set and self.search in ("all", "stepwise"):
            raise ValueError("has `keep`, which is for `search: best`. Remove it, or change `search`")
        if "direction" in self.model_fields_set and self.search != "stepwise":
            raise ValueError("has `direction`, which is for `search: stepwise`. Add that, or remove it")
        return self
