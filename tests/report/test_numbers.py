import math

import pandas as pd
import pytest

from glmflow.report import numbers


@pytest.mark.parametrize(
    ("value", "shown"),
    [(-1.236, "−1.24"), (-0.001, "0.00"), (math.nan, "–"), (None, "–"), (pd.NA, "–"), (-math.inf, "−∞")],
)
def test_signs_and_gaps(value, shown):
    assert numbers.fixed(value) == shown


@pytest.mark.parametrize(
    ("value", "shown"), [(0, "< 0.001"), (0.0009, "< 0.001"), (0.05, "0.050"), (None, "–")]
)
def test_a_proportion_is_never_zero(value, shown):
    assert numbers.proportion(value) == shown


@pytest.mark.parametrize(("share", "shown"), [(0.9999, "over 99%"), (0.004, "under 1%"), (0.618, "62%")])
def test_a_share_is_never_rounded_to_all_or_nothing(share, shown):
    assert numbers.percent(share) == shown


@pytest.mark.parametrize(
    ("value", "std_error", "shown"),
    [
        (1.23456, 0.0456, "1.235"),
        (1.23456, 0.0996, "1.23"),
        (-1234.56, 78.9, "−1235"),
        (1.23456e-9, 4.5e-11, "1.235e−9"),
        (-82516005.0, 20382667.0, "−8.3e7"),
        (1.23456e12, 4.5e10, "1.235e12"),
        (2.0000000001, 1e-15, "2.000000"),
        (0.123456, math.nan, "0.123"),
        (0.0, 1e-12, "0"),
        (None, None, "–"),
    ],
)
def test_an_estimate_ends_at_the_second_digit_of_its_error(value, std_error, shown):
    assert numbers.to_error(value, std_error) == shown


def test_a_column_has_one_precision_but_hides_no_small_value():
    assert numbers.aligned([12.345, 1.2345, None, 2.5, -0.00012]) == [
        "12.35",
        "1.23",
        "–",
        "2.50",
        "−0.00012",
    ]


def test_degrees_of_freedom_are_whole_unless_one_is_not():
    assert numbers.degrees([2.0, None]) == ["2", "–"]
    assert numbers.degrees([2.0, 4.56]) == ["2.0", "4.6"]
