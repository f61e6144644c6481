"""Commands that start from a table of cases."""
