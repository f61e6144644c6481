"""Averages of precise models, under a set of priors over the models."""
