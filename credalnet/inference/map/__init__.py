"""The most probable joint state of a field or a Bayesian network."""
