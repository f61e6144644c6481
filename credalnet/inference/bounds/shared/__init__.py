"""Bounds for networks in which many entries follow a few shared parameters."""
