"""The keys under `report.plots`: the user's own figures."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from glmflow.spec.fields import SpecSection, Text, Texts, Words, key

MOST_PLOTS = 20
MOST_PANEL_VARIABLES = 2
POINT_SWITCHES = dict.fromkeys(("true", "yes", "on"), "adjusted") | dict.fromkeys(
    ("false", "no", "off"), "none"
)
EXAMPLE = "Give each figure a name, as in `plots: {growth: {x: age, colour: diet}}`"

Points = Literal["adjusted", "raw", "none"]


def _points(written: Any) -> Any:
    return POINT_SWITCHES.get(str(written).lower(), written)


class Plot(SpecSection):
    """A figure of one model's estimates."""

    x: Text = key("The predictor along the horizontal axis.", ...)
    colour: Text | None = key("A predictor whose values get a colour each.")
    panels: Texts = key("One or two predictors whose values get a panel each.", ())
    at: dict[str, Words] = key("The values to show of a number under `colour` or `panels`.", {})
    points: Annotated[Points, BeforeValidator(_points, json_schema_input_type=Points | bool)] = key(
        "The data to draw: adjusted for the other predictors, raw, or none.", "adjusted"
    )
    model: Text | None = key("The model to draw. Default: the best that has these predictors.")
    title: Text | None = key("The figure's heading.")

    @property
    def variables(self) -> list[str]:
        return [self.x, *([self.colour] if self.colour else []), *self.panels]

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, written: Any) -> Any:
        if isinstance(written, dict) and "colour" not in written:
            return {"colour" if name == "color" else name: value for name, value in written.items()}
        return written

    @model_validator(mode="after")
    def _places_each_once(self) -> Self:
        if twice := [name for name in self.variables if self.variables.count(name) > 1]:
            raise ValueError(f"uses `{twice[0]}` twice. Give it one place: `x`, `colour` or `panels`")
        if len(self.panels) > MOST_PANEL_VARIABLES:
            raise ValueError(
                f"has {len(self.panels)} predictors under `panels`. Keep at most {MOST_PANEL_VARIABLES}"
            )
        if stray := [name for name in self.at if name not in self.variables[1:]]:
            raise ValueError(
                f"sets `{stray[0]}` under `at`, which is only for a predictor under `colour` or `panels`. "
                "Add it there, or remove it"
            )
        return self


def _named_plots(written: Any) -> Any:
    if isinstance(written, list) or (isinstance(written, dict) and isinstance(written.get("x"), str)):
        raise ValueError(f"needs names for its figures. {EXAMPLE}")
    if isinstance(written, dict) and len(written) > MOST_PLOTS:
        raise ValueError(f"has {len(written)} figures. Keep at most {MOST_PLOTS}")
    return written


Plots = Annotated[dict[str, Plot], BeforeValidator(_named_plots)]
