"""Places, `spatial(x, y | group)`: a correlation that falls with distance, over a `range`.

Pinheiro & Bates (2000), Mixed-Effects Models in S and S-PLUS, section 5.3.2.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.correlation import DenseCorrelation, PriorScale, Root, Sites
from glmflow.errors import Place, refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.structures import StructureCall
from glmflow.language.syntax import Expression, Name
from glmflow.number_text import number_label
from glmflow.terms.covariance.structure import Setting, Structure

MOST_PLACES = 5000  # in one group; several groups may fill matrices of as many cells in all
EARTH_RADIUS = 6371.0088  # the mean, in km
LONGITUDE = re.compile(r"(?i)(?:.*[._ ]|decimal)?(?:lon|lng|long|longitude)(?:[._ ]?(?:dd|deg\w*|wgs\w*))?")
LATITUDE = re.compile(r"(?i)(?:.*[._ ]|decimal)?(?:lat|latitude)(?:[._ ]?(?:dd|deg\w*|wgs\w*))?")

# The bounds of the range, in shortest and in longest distances: beyond them R no longer changes.
SHORTEST_RANGE = 1 / 20
LONGEST_RANGE = 1000
STRIP_CELLS = 2**14
LARGE_BLOCK = 50  # from this size, a call of LAPACK for each block beats NumPy's loop over them


class Kernel(NamedTuple):
    """Functions of h = distance / range. The slope is by the logarithm of the range."""

    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    is_rough: bool = False
    jitter: float = 1e-10  # more for a kernel that is flat at zero, whose matrices are nearly singular


KERNELS = {
    "exponential": Kernel(lambda h: np.exp(-h), lambda h: h * np.exp(-h)),
    "gaussian": Kernel(
        lambda h: np.exp(-h * h), lambda h: 2 * h * h * np.exp(-h * h), is_rough=True, jitter=1e-7
    ),
    "spherical": Kernel(
        lambda h: np.maximum(1 - h, 0) ** 2 * (1 + h / 2),
        lambda h: 1.5 * h * np.maximum(1 - h * h, 0),
        is_rough=True,
    ),
    "matern": Kernel(lambda h: (1 + h) * np.exp(-h), lambda h: h * h * np.exp(-h), jitter=1e-8),
}
FAR = 200  # ranges, past which a correlation would be a denormal number, and slow every product


class Spatial(Structure):
    name = "spatial"
    unit = "place"
    dimensions = 2
    kinds = tuple(KERNELS)
    for_repeats = "If they belong to different surveys, name those after a bar, as in `spatial(x, y | year)`."

    def checked(self, call: StructureCall, *, residual: bool) -> StructureCall:
        known = super().checked(replace(call, lonlat=None), residual=residual)
        x, y = call.positions
        degrees = in_degrees(x, y)
        are_swapped = degrees == "swapped"
        longitude, latitude = map(deparse, (y, x) if are_swapped else (x, y))
        bar = f" | {call.group_label}" if call.group else ""
        mended = f"`spatial({longitude}, {latitude}{bar}, lonlat = TRUE)`"
        if call.lonlat is None and degrees:
            raise refusal(
                f"`{longitude}` and `{latitude}` look like degrees, which are not equally long both ways.",
                f"Write {mended} for distances in km, or `lonlat = FALSE` if they are not degrees.",
                excerpt=call.excerpt,
            )
        if call.lonlat and are_swapped:
            raise refusal("the longitude must come first.", f"Write {mended}.", excerpt=call.excerpt)
        return replace(known, lonlat=bool(call.lonlat))

    def coordinates(self, setting: Setting, evaluator: Evaluator) -> Array:
        coordinates = np.array([evaluator.numbers(position) for position in setting.call.positions])
        if not setting.call.lonlat:
            return coordinates
        for position, degrees, most in zip(setting.call.positions, coordinates, (360, 90), strict=True):
            if len(beyond := np.flatnonzero(np.abs(degrees) > most)):
                raise refusal(
                    f"`{deparse(position)}` is {number_label(degrees[beyond[0]])}, past {most} degrees.",
                    "With `lonlat = TRUE`, give the longitude and then the latitude, in decimal degrees.",
                    Place(evaluator.frame.file, row=int(evaluator.frame.rows[beyond[0]])),
                    position.excerpt,
                )
        # One place has one longitude, at the date line and at the poles too.
        coordinates[0] = np.round(coordinates[0] % 360, 10) * (np.abs(coordinates[1]) < 90)
        return coordinates

    def correlation(self, setting: Setting, sites: Sites) -> "Field":
        call = setting.call
        sizes = np.bincount(sites.blocks)
        if sizes @ sizes > MOST_PLACES**2:
            many = f"{sizes.sum():,} places"
            if len(sizes) > 1:
                many += f", whose groups cost as much as {np.sqrt(sizes @ sizes):,.0f} in one"
            x, y = map(deparse, call.positions)
            raise refusal(
                f"`{call.label}` has {many}, and the limit is {MOST_PLACES:,}.",
                f"Write the surface `s({x}, {y})` in the formula instead: it has no such limit.",
                excerpt=call.excerpt,
            )
        return Field(sites, call.kind or "", lonlat=bool(call.lonlat))


def in_degrees(x: Expression, y: Expression) -> Literal["in order", "swapped"] | None:
    """Whether columns are named as a longitude and a latitude."""
    if _is_named(x, LATITUDE) or _is_named(y, LONGITUDE):
        return "swapped"
    return "in order" if _is_named(x, LONGITUDE) or _is_named(y, LATITUDE) else None


def _is_named(position: Expression, pattern: re.Pattern[str]) -> bool:
    return isinstance(position, Name) and pattern.fullmatch(position.name) is not None


def distances(ours: Array, theirs: Array, *, lonlat: bool) -> Array:
    """(..., ours, theirs), from coordinates (2, ..., places): straight, or along great circles in km."""
    if lonlat:
        ours, theirs = _on_sphere(ours), _on_sphere(theirs)
    squares = np.zeros((*ours.shape[1:], theirs.shape[-1]))
    for own, other in zip(ours, theirs, strict=True):
        difference = own[..., None] - other[..., None, :]
        squares += np.square(difference, out=difference)
    straight = np.sqrt(squares, out=squares)
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.minimum(straight / 2, 1))) if lonlat else straight


def _on_sphere(degrees: Array) -> Array:
    longitude, latitude = np.radians(degrees)
    return np.array(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


class Spacing(NamedTuple):
    """Distances within blocks."""

    shortest: float
    usual: float  # the median, to the nearest neighbour
    longest: float


@dataclass(frozen=True, eq=False)
class Field(DenseCorrelation):
    """t is the logarithm of the range."""

    name = "spatial"
    sites: Sites
    kind: str
    lonlat: bool
    whole: "Field | None" = None  # the one that it was taken from, whose bounds it keeps

    @cached_property
    def distances(self) -> list[Array]:
        places = (self.sites.coordinates[:, stack] for stack in self.stacks)
        return [distances(own, own, lonlat=self.lonlat) for own in places]

    @cached_property
    def spacing(self) -> Spacing:
        if self.whole is not None:
            return self.whole.spacing
        apart = [own for own in self.distances if own.shape[-1] > 1]
        nearest = np.concatenate([own.min(axis=-1, where=own > 0, initial=np.inf).ravel() for own in apart])
        return Spacing(
            float(nearest.min()), float(np.median(nearest)), max(float(own.max()) for own in apart)
        )

    @property
    def parameter(self) -> str:
        return "range"

    @property
    def is_rough(self) -> bool:
        return KERNELS[self.kind].is_rough

    @property
    def jitter(self) -> float:
        return KERNELS[self.kind].jitter

    @property
    def bounds(self) -> tuple[float, float]:
        shortest, _, longest = self.spacing
        return float(np.log(SHORTEST_RANGE * shortest)), float(np.log(LONGEST_RANGE * longest))

    @property
    def independent_at(self) -> float:
        return self.bounds[0]

    def grid(self, count: int) -> Array:
        return np.linspace(np.log(self.spacing.usual / 3), np.log(2 * self.spacing.longest), count)

    def reported(self, t: Array) -> Array:
        return np.exp(t)

    @cached_property
    def prior_scale(self) -> PriorScale:
        return PriorScale("range", 0, np.inf, self.spacing.longest / 4, np.exp, np.log)

    def _in_ranges(self, t: float, apart: Array) -> Array:
        scaled = apart * np.exp(-t)
        return np.asarray(np.minimum(scaled, np.sqrt(FAR) if self.kind == "gaussian" else FAR, out=scaled))

    def matrices(self, t: float) -> list[Array]:
        return [KERNELS[self.kind].value(self._in_ranges(t, own)) for own in self.distances]

    def slopes(self, t: float) -> list[Array]:
        return [KERNELS[self.kind].slope(self._in_ranges(t, own)) for own in self.distances]

    def root(self, t: float) -> Root:
        return Triangles(self.stacks, [self._lower_half(t, own) for own in self.distances])

    def _lower_half(self, t: float, apart: Array) -> Array:
        """All of R that its factor needs, by strips that stay in the cache."""
        matrices = np.zeros(apart.shape)
        for rows in slices(apart.shape[1], STRIP_CELLS // apart[:, 0].size):
            strip = slice(None), rows, slice(rows.stop)
            matrices[strip] = KERNELS[self.kind].value(self._in_ranges(t, apart[strip]))
        return matrices

    def drawing_root(self, t: float) -> Root:
        matrices = self.matrices(t)
        for own in matrices:
            np.einsum("bii->bi", own)[...] += self.jitter
        return Triangles(self.stacks, matrices)

    def between(self, t: float, sites: Sites) -> Array:
        apart = distances(sites.coordinates, self.sites.coordinates, lonlat=self.lonlat)
        share_a_block = sites.blocks[:, None] == self.blocks
        return np.where(share_a_block, KERNELS[self.kind].value(self._in_ranges(t, apart)), 0.0)

    def take(self, levels: Index) -> Self:
        return self.at(self.sites.take(levels))

    def at(self, sites: Sites) -> Self:
        return replace(self, sites=sites, whole=self.whole or self)


class Triangles(Root):
    """Each block's Cholesky factor. The `matrices` are overwritten."""

    def __init__(self, stacks: list[Index], matrices: list[Array]) -> None:
        self.stacks = stacks
        try:
            self.lowers = [_cholesky(own) for own in matrices]
        except np.linalg.LinAlgError:
            self.lowers = [np.broadcast_to(np.eye(own.shape[-1]), own.shape) for own in matrices]
            self.log_determinant = np.nan
        else:
            self.log_determinant = 2 * sum(
                float(np.log(np.einsum("bii->bi", own)).sum()) for own in self.lowers
            )

    def _by_block(self, values: Array, act: Callable[[Array, Array], Array]) -> Array:
        flat = values.reshape(-1, values.shape[-1]).T
        result = np.empty(flat.shape)
        for stack, lower in zip(self.stacks, self.lowers, strict=True):
            result[stack] = act(lower, flat[stack])
        return result.T.reshape(values.shape)

    def innovations(self, values: Array) -> tuple[Array, Array]:
        sds = np.empty(values.shape[-1])
        for stack, lower in zip(self.stacks, self.lowers, strict=True):
            sds[stack] = np.einsum("bii->bi", lower)
        return self.solve(values), sds

    def times(self, values: Array, *, transposed: bool = False) -> Array:
        return self._by_block(values, lambda lower, own: (lower.mT if transposed else lower) @ own)

    def solve(self, values: Array, *, transposed: bool = False) -> Array:
        from scipy.linalg.lapack import dtrtrs

        def solved(lowers: Array, own: Array) -> Array:
            if lowers.shape[-1] < LARGE_BLOCK:
                return np.asarray(np.linalg.solve(lowers.mT if transposed else lowers, own))
            pairs = zip(lowers, own, strict=True)
            return np.array([dtrtrs(lower.T, right, trans=not transposed)[0] for lower, right in pairs])

        return self._by_block(values, solved)


def _cholesky(matrices: Array) -> Array:
    if matrices.shape[-1] < LARGE_BLOCK:
        return np.asarray(np.linalg.cholesky(matrices))
    from scipy.linalg.lapack import dpotrf

    for matrix in matrices:
        if dpotrf(matrix.T, overwrite_a=True)[1]:
            raise np.linalg.LinAlgError
    return matrices
