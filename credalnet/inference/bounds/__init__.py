"""Bounds on one query: local search for attained values, and the methods that prove."""
