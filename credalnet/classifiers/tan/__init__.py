"""Tree-augmented naive Bayes under sets of priors."""
