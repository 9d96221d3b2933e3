"""What the `status` of a row of the ranking means for its place in it."""

# A candidate with one of these has no rank for its own sake, whatever it is compared with.
UNRANKED = ("failed", "not_converged", "too_few_rows")
