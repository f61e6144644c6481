"""Queries on networks with statements on the probabilities of any events."""
