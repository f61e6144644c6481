"""Bounds that keep the ratios of a likelihood in place of its values, since its scale cancels."""
