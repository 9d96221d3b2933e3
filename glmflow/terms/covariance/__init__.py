"""Covariance structures of random terms: a module for each, behind `engine.covariance.Covariance`."""
