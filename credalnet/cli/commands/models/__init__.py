"""Commands that make, check or show a model."""
