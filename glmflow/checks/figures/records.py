"""What each figure shows. A record holds numbers, texts, vectors and other records, so it can be stored."""

from dataclasses import dataclass

from glmflow.arrays import Array


@dataclass(frozen=True, eq=False)
class Trend:
    """The centre of a scatter along `x`, between two lines for its spread. These are NaN for a mean."""

    x: Array
    centre: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Scatter:
    """Some rows against a variable. For a factor, `x` is a place among `levels`, the commonest of all.

    Here and below, `rows` has each point's `row_number()`.
    """

    variable: str
    x: Array
    y: Array
    rows: Array
    trend: Trend | None
    levels: tuple[str, ...] = ()
    all_levels: int = 0
    is_date: bool = False


@dataclass(frozen=True, eq=False)
class QqPlot:
    """Normal scores, with a pointwise 95% band."""

    expected: Array
    observed: Array
    lower: Array
    upper: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class InfluencePlot:
    leverage: Array
    cooks_distance: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class BinnedResiduals:
    """Means in bins of the fitted probability. The 95% band reaches `margin` to each side of zero."""

    fitted: Array
    residuals: Array
    margin: Array


@dataclass(frozen=True, eq=False)
class BoxCoxProfile:
    """`loglik` is 0 at the best of `powers`."""

    powers: Array
    loglik: Array


@dataclass(frozen=True, eq=False)
class ResidualMap:
    """`residuals` are in standard deviations. A place that has several rows is given none."""

    east: Array
    north: Array
    residuals: Array
    rows: Array


@dataclass(frozen=True, eq=False)
class Variogram:
    """In bins of distance, over the residuals' variance. `margin` is that of a 95% band about 1."""

    distances: Array
    semivariances: Array
    margin: Array
    in_km: bool


@dataclass(frozen=True, eq=False)
class Correlogram:
    """From lag 1 on, with the `margin` of a 95% band. `within` names a factor that parts the series."""

    correlations: Array
    margin: Array
    within: str


@dataclass(frozen=True, eq=False)
class ResidualFigures:
    """Of one model. `by_predictor` holds the clearest of its `predictors`."""

    model: str
    rows: int
    tested_rows: int
    predictors: int
    draws_effects: bool  # whether residuals are taken given one draw of the random effects
    is_rounded: bool  # whether they are spread over the steps in which the response was recorded
    qq: QqPlot
    by_fitted: Scatter
    by_predictor: tuple[Scatter, ...]
    influence: InfluencePlot | None
    binned: BinnedResiduals | None
    box_cox: BoxCoxProfile | None
    map: ResidualMap | None
    variogram: Variogram | None
    correlogram: Correlogram | None

    @property
    def fit_varies(self) -> bool:
        """False for a model with no predictors, whose fitted values are all alike."""
        return bool(self.by_fitted.x.max() > self.by_fitted.x.min())

    @property
    def point_rows(self) -> list[Array]:
        return [own.rows for own in (self.qq, self.by_fitted, self.influence, self.map) if own]


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Array
    counts: Array


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """The response codes `labels` by whole numbers from `first_code` up."""

    labels: tuple[str, ...]
    counts: Array
    first_code: int


@dataclass(frozen=True, eq=False)
class CullenFrey:
    """The response's shape, and that of bootstrap resamples, of which large data have none."""

    squared_skewness: float
    kurtosis: float
    resampled_squared_skewness: Array
    resampled_kurtosis: Array


@dataclass(frozen=True, eq=False)
class Rootogram:
    """Rows for each bar. The first bar is the zeros, and each further one takes `width` counts."""

    model: str
    width: float
    observed: Array
    expected: Array


@dataclass(frozen=True, eq=False)
class ResponseFigures:
    """It has either `categories` or a `histogram`."""

    name: str
    is_share_of_trials: bool
    categories: CategoryCounts | None
    histogram: Histogram | None
    cullen_frey: CullenFrey | None
    rootograms: tuple[Rootogram, ...]
    by_predictor: tuple[Scatter, ...]


@dataclass(frozen=True, eq=False)
class PredictorCorrelations:
    """`names` are the most correlated of `total`. `below_diagonal` runs by rows."""

    names: tuple[str, ...]
    total: int
    below_diagonal: Array


@dataclass(frozen=True, eq=False)
class ColumnGaps:
    """The stretches of the file in which a column lacks values, and the share that it lacks in each."""

    column: str
    missing: int
    starts: Array
    stops: Array
    shares: Array


@dataclass(frozen=True, eq=False)
class MissingValues:
    rows: int
    first_row: int
    last_row: int
    columns: tuple[ColumnGaps, ...]


@dataclass(frozen=True, eq=False)
class DataFigures:
    """Trends and correlations come from `sampled_rows` of the `rows`."""

    rows: int
    sampled_rows: int
    predictors: int
    responses: tuple[ResponseFigures, ...]
    correlations: PredictorCorrelations | None
    missing: MissingValues | None


@dataclass(frozen=True, eq=False)
class CheckFigures:
    residuals: tuple[ResidualFigures, ...]
    data: DataFigures | None

    @property
    def point_rows(self) -> list[Array]:
        """Those of every panel."""
        responses = self.data.responses if self.data else ()
        of_data = [scatter.rows for response in responses for scatter in response.by_predictor]
        return [*(rows for own in self.residuals for rows in own.point_rows), *of_data]
