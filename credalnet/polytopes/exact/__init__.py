"""The work on polytopes that is done in exact fractions."""
