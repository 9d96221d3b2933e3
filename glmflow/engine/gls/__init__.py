"""Normal linear models with correlated residuals, by generalised least squares (docs/methods/algorithms.md).

The rows have the covariance V = S R(t) S + Z Lambda Lambda' Z', where the diagonal S holds their standard
deviations. Pinheiro & Bates (2000), Mixed-Effects Models in S and S-PLUS, chapter 5.
"""
