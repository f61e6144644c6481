"""The UAI formats: BAYES, MARKOV, and Crema's V-CREDAL and H-CREDAL."""
