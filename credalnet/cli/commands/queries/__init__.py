"""Commands that ask a model a question."""
