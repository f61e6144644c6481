"""The naive Bayes models that fit the data nearly as well as the best."""
