"""Mixed models, eta = X beta + Z Lambda u, in the symbols of Bates et al. (2015): docs/methods/algorithms.md.

From the inside out: `cholesky` factorises the Hessian in u; `pirls` finds the conditional modes; an
`integrator` (`laplace` or `quadrature`) gives the marginal likelihood and its gradient; `search` and
`maximum` maximise it; and `accuracy` chooses the integrator for each model.
"""
