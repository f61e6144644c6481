"""Queries as integer programs for any solver, and programs whose bounds are proved."""
