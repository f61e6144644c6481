"""The UAI formats: BAYES, MARKOV, Merlin's INTERVAL, and Crema's V-CREDAL and H-CREDAL."""
