"""What a model tells of itself: a summary, and its display in a notebook."""
