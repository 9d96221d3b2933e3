import pytest

from glmflow.validation.margins import predicts_clearly_worse, share_margin, size_needed


@pytest.mark.parametrize(
    ("difference", "error", "expected"), [(-3, 0.1, False), (-10, 6, False), (-10, 4, True), (-5, None, True)]
)
def test_a_clear_gap_in_elpd_is_large_both_in_itself_and_beside_its_error(difference, error, expected):
    assert predicts_clearly_worse(difference, error) == expected


def test_a_share_of_100_draws_is_good_to_ten_points():
    assert share_margin(100) == pytest.approx(2 * (0.5 * 0.5 / 100) ** 0.5)  # the binomial's standard error


@pytest.mark.parametrize(
    ("powers", "expected"), [([0.5, 0.8, 0.9], 20), ([0.85, 0.7, 0.9], 40), ([0.9, 0.9, 0.7], None)]
)
def test_the_size_needed_is_where_power_stays_high(powers, expected):
    assert size_needed([10, 20, 40], powers) == expected
