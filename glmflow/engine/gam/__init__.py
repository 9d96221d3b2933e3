"""Generalized additive models: penalised likelihood inside, and REML for the smoothing parameters outside."""
