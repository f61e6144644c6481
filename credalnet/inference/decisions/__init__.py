"""Which options a criterion rules out, by tests of dominance."""
