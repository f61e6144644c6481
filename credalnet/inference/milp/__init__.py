"""Queries as integer programs, for a solver of the user's choice."""
