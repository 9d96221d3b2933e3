"""Centring for a mean whose intercept is played by thresholds."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.columns import Columns
from glmflow.engine.problem import Predictor


def centred_on_thresholds(mean: Predictor, to_original: Array) -> tuple[Predictor, Array]:
    """The working mean with its columns that lie far from zero centred, and the matching change of basis.

    The coefficients are the mean's and then the thresholds, all of which must be estimated.
    """
    columns = mean.columns
    centres = np.where((columns.lengths > 2 * columns.spreads) & (columns.spreads > 0), columns.means, 0)
    reach = np.where(centres != 0, np.abs(columns.extremes - centres).max(axis=0), 1)
    change = np.eye(len(to_original))
    change[mean.slots, mean.slots] /= reach
    change[mean.slots.stop :, mean.slots] = centres / reach
    return replace(
        mean, columns=Columns((columns.values - centres[:, None]) / reach[:, None])
    ), to_original @ change
