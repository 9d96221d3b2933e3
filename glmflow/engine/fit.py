"""The engine's one call: fit a batch by maximum likelihood, with the solver that its problem needs."""

from glmflow.engine.fits import Fits
from glmflow.engine.glm import fit_glm
from glmflow.engine.problem import Batch, Problem


def fit(problem: Problem, batch: Batch, *, roots: bool = False, errors: bool = True) -> Fits:
    """Fit every member. Never raises for a model that cannot be fitted: its ending says why.

    `roots` keeps the covariances. Without `errors`, variances may be NaN and roots rough.
    """
    if not problem.mean.is_linear:
        from glmflow.engine.nonlinear.fit import fit_nonlinear

        return fit_nonlinear(problem, batch, roots=roots)
    if problem.correlation:
        from glmflow.engine.gls.fit import fit_gls

        return fit_gls(problem, batch, roots=roots)
    if problem.integrates_effects:
        from glmflow.engine.mixed.fit import fit_mixed

        return fit_mixed(problem, batch, roots=roots, errors=errors)
    if problem.penalised:
        from glmflow.engine.gam.fit import fit_smooth

        return fit_smooth(problem, batch, roots=roots)
    fits = fit_glm(problem, batch, roots=roots, errors=errors)
    if problem.likelihood.family.has_row_distribution:
        return fits
    from glmflow.engine.partial_likelihood import relative_to_average

    return relative_to_average(problem, fits)
