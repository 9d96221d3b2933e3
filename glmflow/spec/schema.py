"""A spec's keys, with their meanings, defaults and bounds. The larger sections have modules of their own."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from glmflow.errors import Place, refusal
from glmflow.spec.data_keys import Data
from glmflow.spec.document import BaseSpec, Document, Tree
from glmflow.spec.fields import (
    LocalPath,
    OneOrList,
    SpecSection,
    Text,
    TextLists,
    Texts,
    key,
    listed,
    local_path,
    switch,
    word_or_count,
)
from glmflow.spec.means import AnovaType, Means
from glmflow.spec.methods import DEFAULT_METHOD, Method
from glmflow.spec.paths import as_stored, composed
from glmflow.spec.plots import Plots
from glmflow.spec.prediction import Predict
from glmflow.spec.subset_keys import SubsetKeys
from glmflow.spec.validation_keys import Validation

MOST_DRAWS = 100_000
MOST_CHAINS = 64
MOST_NODES = 100
GRID_KEYS = (
    "formula",
    "family",
    "link",
    "zero_inflation",
    "hurdle",
    "dispersion",
    "zero_link",
    "correlation",
)

Criterion = Literal["AICc", "AIC", "BIC", "QAIC", "QAICc", "LOO"]
Inference = Literal["small_sample", "asymptotic"]
Expectation = Literal["mean", "typical"]


def _pairs(lists: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
    if any(len(names) != 2 for names in lists):
        raise ValueError("compares two models at a time. Write pairs, as in [[null, small], [small, full]]")
    return lists


Quadrature = Annotated[int | Literal["auto"], word_or_count("auto", 1, MOST_NODES)]


class Model(SpecSection):
    """One candidate, or a grid with a candidate for each combination of the values listed."""

    formula: OneOrList = key("An R formula. Without a left side, it takes `response`.", ...)
    parameters: dict[Text, OneOrList] = key("A nonlinear mean's parameters, each with its formula.", {})
    start: dict[Text, float] = key("Guesses at those parameters. The search needs none.", {})
    family: OneOrList | None = key("The response's distribution. Setting it drops the spec's `link`.")
    link: OneOrList | None = key("The link function. Default: the family's first.")
    weights: Text | None = key("An expression for the rows' weights, or `none`.")
    method: Method | None = key("How to estimate this candidate.")
    zero_inflation: OneOrList | None = key("A formula for the probability of an extra zero, or `none`.")
    hurdle: OneOrList | None = key("A formula for the probability of a zero in a hurdle model, or `none`.")
    dispersion: OneOrList | None = key(
        "A formula for the log of the family's own parameter or spread, or `none`."
    )
    correlation: OneOrList | None = key("How normal residuals are correlated, as `ar1(year)`, or `none`.")
    zero_link: OneOrList = key("The link of the zero part.", "logit")
    reml: bool | None = key("Whether this model's estimates come from REML, if it is normal and linear.")
    priors: dict[str, Text] = key("Priors for `method: bayes`, over those of the spec.", {})
    chains: int | None = key("Chains for `method: bayes`.", ge=1, le=MOST_CHAINS)
    draws: int | None = key("Draws kept from each chain.", ge=10, le=MOST_DRAWS)
    warmup: int | None = key("Draws that tune each chain and are discarded.", ge=10, le=MOST_DRAWS)

    @classmethod
    def short_form(cls) -> str:
        return "formula"


class Dredge(Model, SubsetKeys):
    """The subsets of a global formula's terms that respect marginality."""

    @model_validator(mode="after")
    def _has_varied_parts(self) -> Self:
        formulas = {"zero": ("zero_inflation", "hurdle"), "dispersion": ("dispersion",)}
        for part, names in formulas.items():
            texts = (text for name in names for text in listed(getattr(self, name)) or ())
            if part in self.vary and all(text == "none" for text in texts):
                raise ValueError(f"varies `{part}`, which has no formula. Add `{names[0]}`, or change `vary`")
        return self


class Rank(SpecSection):
    """How the candidates are ranked."""

    criterion: Criterion | None = key("The criterion. Default: AICc, or QAICc for quasi families.")
    c_hat: float | None = key(
        "The overdispersion for QAIC and QAICc. Default: the largest candidate's.", ge=1
    )
    likelihood: Literal["ml", "reml"] = key("The likelihood to rank by. `reml` needs one set of terms.", "ml")

    @classmethod
    def short_form(cls) -> str:
        return "criterion"


class Average(SpecSection):
    """Which candidates are averaged. Default: all that are ranked."""

    delta: float | None = key("Average the candidates within this distance of the best.", gt=0)
    cum_weight: float | None = key("Average the best candidates, up to this total weight.", gt=0, le=1)
    nested: Literal["keep", "drop"] = key("What to do with a candidate that extends a better one.", "keep")
    standardise: Literal["partial_sd"] | None = key("Average slopes per partial standard deviation.")

    @property
    def takes_all(self) -> bool:
        return self.delta is None and self.cum_weight is None and self.nested == "keep"

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.delta is not None and self.cum_weight is not None:
            raise ValueError("has both `delta` and `cum_weight`. Keep one")
        return self


class ReportOptions(SpecSection):
    """What the report shows."""

    detail: Texts = key("Models to describe in full, or `all`. Default: the best and the largest.", ())
    labels: dict[str, Text] = key("Words to show in place of columns' names.", {})
    figures: Annotated[
        tuple[Literal["svg", "pdf", "png"], ...],
        BeforeValidator(listed, json_schema_input_type=str | list[str]),
    ] = key("The formats in which figures are saved: svg, pdf or png.", ("svg",))
    plots: Plots = key("Your own figures, by name.", {})
    manuscript: bool = key("Write `paper/paper.docx`, and offer it from the report.", True)
    templates: LocalPath | None = key("A folder, relative to the spec, of templates that replace glmflow's.")


class Spec(SpecSection):
    """A glmflow analysis: a data file, and candidate models to fit and rank."""

    extends: LocalPath | None = key("A spec whose keys this one takes, under its own.")
    title: str | None = key("The report's title.")
    description: str | None = key("Free text for the top of the report.")
    seed: int = key("Every random step follows from this number.", 1, ge=0, lt=2**63)
    confidence: float = key("The level of confidence limits, such as 0.95.", 0.95, ge=0.5, lt=1)
    data: Data = Field(default_factory=Data, description="The data file, or how to read and prepare it.")
    response: OneOrList | None = key("The left side of any formula without one. A list runs each in turn.")
    by: Text | None = key("A column; the whole analysis is run for each of its groups.")
    family: Text = key("The response's distribution, for candidates that name none.", "gaussian")
    link: Text | None = key("The link function, for candidates that name neither link nor family.")
    weights: Text | None = key("An expression for the rows' weights, for candidates that name none.")
    frequencies: Text | None = key("A column that says how many identical rows each row stands for.")
    method: Method = key("How to estimate candidates that name no method.", DEFAULT_METHOD)
    reml: bool = key("REML estimates for normal linear models with variances. The ranking uses ML.", True)
    inference: Inference = key(
        "Tests and limits on df that fit the design, or R's z and chi-square.", "small_sample"
    )
    quadrature: Quadrature = key("Nodes for integrating random effects; 1 is Laplace's method.", "auto")
    expectation: Expectation = key("Report the response's mean, or its typical value.", "mean")
    sample_size: Text | None = key("The n of AICc and BIC: `rows`, a number, or a grouping column to count.")
    standardise: Literal["sd", "two_sd"] | None = key(
        "Centre the numeric predictors, and divide them by one standard deviation or by two."
    )
    priors: dict[str, Text] = key('Priors for `method: bayes`, such as `b: "normal(0, 1)"`.', {})
    chains: int = key("Chains for `method: bayes`.", 4, ge=1, le=MOST_CHAINS)
    draws: int = key("Draws kept from each chain.", 1000, ge=10, le=MOST_DRAWS)
    warmup: int = key("Draws that tune each chain and are discarded.", 300, ge=10, le=MOST_DRAWS)
    models: dict[str, Model] = key("The candidates by name: each a formula, or keys with a formula.", {})
    dredge: Dredge | None = key("Search the subsets of a global formula's terms.")
    rank: Rank = Field(default_factory=Rank, description="The criterion that ranks the candidates.")
    tests: Annotated[TextLists, AfterValidator(_pairs)] = key(
        "Pairs of nested models to test, besides the neighbours that are found unasked.", ()
    )
    average: Average = Field(default_factory=Average, description="Which candidates are averaged.")
    anova: AnovaType = key("Test every term of the models in detail, by type 2 or 3.")
    means: dict[str, Means] = key("Means, slopes or solutions, and contrasts, by a name of your choice.", {})
    predict: Predict | None = key("A file of new rows to predict, or keys with its path.")
    # Pydantic keeps the name `validate` for itself. None stands for `validate: false`.
    validation: Annotated[
        Validation | None, BeforeValidator(switch, json_schema_input_type=Validation | bool)
    ] = Field(
        default_factory=Validation, alias="validate", description="Refits that test the ranking, or false."
    )
    report: ReportOptions = Field(default_factory=ReportOptions, description="The report and its figures.")

    _document: Document = PrivateAttr(default_factory=Document)

    @classmethod
    def from_document(cls, document: Document) -> "Spec":
        spec = cls.model_validate(document.tree)
        spec._document = document
        return spec

    @property
    def name(self) -> str:
        return composed(self._document.path.stem) if self._document.path else "analysis"

    @property
    def text(self) -> str:
        """The spec as written. A dict, or a spec with all that it inherits, is written out as YAML."""
        return self._document.text

    @property
    def written(self) -> Tree:
        """The keys and values as written, every scalar as text."""
        return self._document.tree

    @property
    def responses(self) -> list[str]:
        return list(listed(self.response) or ())

    @property
    def bases(self) -> tuple[BaseSpec, ...]:
        """The specs that it extends, the nearest first."""
        return self._document.bases

    def files(self) -> list[Path]:
        """Every file that the analysis reads, but for this spec and the templates."""
        joined = (join.path for join in self.data.join)
        new = self.predict.path if self.predict else None
        named = (*self.data.paths, *joined, self.data.tree, new, *(base.name for base in self.bases))
        return list(dict.fromkeys(self.resolve(path) for path in named if path))

    def place(self, *keys: str | int) -> Place:
        """The line of the deepest of these keys that was written."""
        return self._document.place(*keys)

    def resolve(self, path: str | Path) -> Path:
        """Where a path that the spec gives leads: from the spec's folder, or for a dict the current one."""
        try:
            written = Path(os.path.expanduser(local_path(str(path))))  # noqa: PTH111 (`~x.csv` is a name)
        except ValueError as error:
            raise refusal(f"`{path}` {error}.", place=self.place()) from None
        return as_stored(self._document.path.parent / written if self._document.path else written)

    def grid_keys(self, model: str | None) -> list[str]:
        """The keys that hold lists, in the order written: of a named model, or for None of the dredge."""
        keys: Any = self.written
        for step in ("dredge",) if model is None else ("models", model):
            keys = keys.get(step) if isinstance(keys, dict) else None
        section = self.dredge if model is None else self.models[model]
        order = [name for name in (keys if isinstance(keys, dict) else GRID_KEYS) if name in GRID_KEYS]
        return [name for name in order if isinstance(getattr(section, name, None), tuple)]

    def fitting_hash(self) -> str:
        """A hash of all that can change a table. Titles, labels, comments and layout are left out."""
        cosmetic: Any = {
            "title": True,
            "description": True,
            "report": {"labels", "figures", "manuscript", "templates"},
        }
        grids = [self.grid_keys(model) for model in (*self.models, None)]
        content = self.model_dump_json(exclude=cosmetic) + repr(grids)
        return hashlib.sha256(content.encode()).hexdigest()
