"""What to observe next: whether an outcome can change a decision, and what knowing it is worth."""
