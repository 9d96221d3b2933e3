import numpy as np
import pytest

from glmflow.terms.covariance.diagonal import Diagonal
from glmflow.terms.covariance.unstructured import Unstructured

STRUCTURES = pytest.mark.parametrize("covariance", [Diagonal(1), Diagonal(3), Unstructured(3)])


def matrix(covariance, theta):
    factor = covariance.factor(theta)
    return factor @ factor.mT


@STRUCTURES
def test_the_chain_rule_agrees_with_differences(covariance):
    rng = np.random.default_rng(1)
    theta = rng.normal(size=(1, covariance.size))
    by_factor = rng.normal(size=covariance.factor(theta).shape)
    nudges = 1e-6 * np.eye(covariance.size)
    change = (covariance.factor(theta + nudges) - covariance.factor(theta - nudges)) / 2e-6
    assert covariance.gradient(theta, by_factor)[0] == pytest.approx((change * by_factor).sum(axis=(1, 2)))


@STRUCTURES
def test_signs_leave_the_covariance_the_same(covariance):
    theta = np.random.default_rng(2).normal(size=(8, covariance.size))
    signed = theta * covariance.signs(theta)
    assert (signed[:, covariance.scales] > 0).all()
    assert matrix(covariance, signed) == pytest.approx(matrix(covariance, theta))


@STRUCTURES
def test_whitened_columns_describe_the_same_rows(covariance):
    rng = np.random.default_rng(3)
    columns = 50 + rng.normal(size=(covariance.width, 12))
    theta = rng.normal(size=covariance.size)
    whitening = covariance.whitening(columns, all_free=True)
    whitened = whitening @ columns
    given = matrix(covariance, covariance.unwhitening(whitening, 1) @ theta)
    assert columns.T @ given @ columns == pytest.approx(whitened.T @ matrix(covariance, theta) @ whitened)


def test_parameters_are_reported_as_sds_and_correlations():
    covariance = Unstructured(2)
    values = covariance.reported(np.array([2.0, 3, 4]))  # the covariance is [[4, 6], [6, 25]]
    table = [(label.kind, label.term, values[label.parameter]) for label in covariance.labels(["a", "b"])]
    assert table == [("sd", "a", 2), ("sd", "b", 5), ("cor", "a,b", pytest.approx(0.6))]
