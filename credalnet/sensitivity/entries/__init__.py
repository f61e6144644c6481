"""How one posterior depends on single entries and tables of a Bayesian network."""
