"""Exact propagation of sets of messages, for queries without loops."""
