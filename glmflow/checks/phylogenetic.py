"""Whether the residuals of related species are alike."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtrc

from glmflow.arrays import Array, Index
from glmflow.checks import structure_mends
from glmflow.checks.check import check
from glmflow.checks.finding import Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit, is_constant, normal_scores, shared
from glmflow.checks.mixed import MixedFit
from glmflow.language.deparse import deparse
from glmflow.language.factors import to_factor
from glmflow.language.syntax import Expression, Name
from glmflow.language.values import Matrix
from glmflow.model.study import Study

if TYPE_CHECKING:
    from glmflow.engine.correlation import Root

FEWEST_SPECIES = 8
PROFILE_POINTS = 30


class Species:
    """The tips that a study's rows name. `codes` gives the one of each of `rows`."""

    def __init__(self, study: Study, column: Expression, tips: Index) -> None:
        self._tree = study.comparison.sample.dataset.table.tree
        self.column = column
        self.rows = np.flatnonzero(tips >= 0)
        self.tips, self.codes = np.unique(tips[self.rows], return_inverse=True)

    def pooled(self, values: Array, power: float) -> Array:
        """Each species' sum over its rows, divided by their number to this `power`."""
        return np.asarray(np.bincount(self.codes, values[self.rows]) / np.bincount(self.codes) ** power)

    def signal(self, values: Array) -> tuple[float, float]:
        """The p-value and the estimate of lambda, for `values` that have one mean and one variance."""
        lambdas, roots, sds = self._profile
        logliks = []
        for root in roots:
            ones, own = root.solve(np.array([sds, values * sds]))
            squares = own @ own - (ones @ own) ** 2 / (ones @ ones)
            logliks.append(
                -(root.log_determinant + np.log(ones @ ones) + (len(own) - 1) * np.log(squares)) / 2
            )
        best = int(np.nanargmax(logliks))
        p_value = float(chdtrc(1, 2 * (logliks[best] - logliks[0])) / 2) if best else 1.0
        return p_value, float(lambdas[best])

    @cached_property
    def _profile(self) -> "tuple[Array, list[Root], Array]":
        """Values of lambda from 0 to just under 1, R's root at each, and the tips' sds that R implies."""
        from glmflow.terms.covariance.clades import Clade
        from glmflow.terms.covariance.phylo import Phylogeny

        assert self._tree is not None
        phylogeny = Phylogeny.of(Clade.spanning(self._tree, self.tips), "pagel")
        grid = phylogeny.grid(PROFILE_POINTS)[:-1]
        return (
            phylogeny.reported(grid),
            list(map(phylogeny.root, grid.tolist())),
            np.sqrt(phylogeny.variances),
        )


@shared
def _species(study: Study) -> Species | None:
    from glmflow.data.species import species_column

    sample = study.comparison.sample
    calls = (call for block in study.comparison.blocks for call in block.candidate.structures)
    column = next((call.positions[0] for call in calls if call.name == "phylo"), None)
    if column is None and (name := species_column(sample.dataset)):
        column = Name(name)
    if column is None or isinstance(value := sample.evaluator.unchecked(column), Matrix):
        return None
    assert sample.dataset.table.tree is not None
    names = to_factor(value)
    return Species(
        study, column, np.append(sample.dataset.table.tree.tips_named(names.levels), -1)[names.codes]
    )


def has_tree(fit: Fit) -> bool:
    return fit.study.spec.data.tree is not None and fit.family.has_row_distribution


@check(title="phylogenetic independence", applies=has_tree, symbol="λ")
def phylogenetic_signal(fit: Fit) -> Finding:
    """Pagel's lambda of the residuals' normal scores, by a restricted likelihood ratio at its boundary.

    An effect of each species takes the signal out of the residuals, so a draw of it is tested too.
    Revell (2010), Methods in Ecology and Evolution 1, 319-329.
    """
    if (species := _species(fit.study)) is None:
        return untested("no column of text names the tips of `data.tree`")
    if len(species.tips) < FEWEST_SPECIES:
        return untested(f"fewer than {FEWEST_SPECIES} species are on the tree")
    scores = normal_scores(fit.quantiles) if fit.has_distribution else fit.comparable_residuals
    series = [species.pooled(scores, 0.5), *_species_effects(fit, species)]
    tests = [
        species.signal(values) for values in series if np.isfinite(values).all() and not is_constant(values)
    ]
    if not tests:
        return untested("the residuals are the same in every species")
    p_value, estimate = min(tests)
    p_value = min(1.0, p_value * len(tests))
    if (verdict := judge(p_value, estimate, notable=0.05, grave=0.2)) == Verdict.OK:
        return passed(estimate, p_value, "No sign that the residuals of relatives are alike.")
    meaning = (
        "The residuals of related species are alike, so the rows hold less information than the model "
        "assumes: intervals are too narrow, and the ranking favours large models."
    )
    return Finding(estimate, p_value, verdict, meaning, structure_mends.on_tree(fit, deparse(species.column)))


def _species_effects(fit: Fit, species: Species) -> list[Array]:
    """One draw of each independent effect whose levels are the species."""
    if not (isinstance(fit, MixedFit) and fit.model.block.random):
        return []
    found = []
    for part, b in zip(fit.model.block.random, fit.drawn_effects, strict=True):
        codes = part.effect.codes[species.rows]
        pairs = len(np.unique(codes * len(species.tips) + species.codes))
        if not part.placed and pairs == len(species.tips) == len(np.unique(codes)):
            found.append(species.pooled((b @ part.effect.columns.mean(axis=1))[part.effect.codes], 1))
    return found
