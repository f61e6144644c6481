"""Propagation of sets of messages, for networks without loops."""
