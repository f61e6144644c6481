"""The project's own JSON format, which holds any model as it was stated."""
