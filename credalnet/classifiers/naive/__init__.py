"""Naive Bayes under sets of Dirichlet priors, on all the rows or on the nearest ones."""
