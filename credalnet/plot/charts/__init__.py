"""Charts of results, one kind of result to a module."""
