"""Errors and degrees of freedom that allow for estimated variances. docs/method.md gives the method."""
