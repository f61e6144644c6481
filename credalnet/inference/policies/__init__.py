"""Influence diagrams: the worth of a policy, and the search for the best."""
