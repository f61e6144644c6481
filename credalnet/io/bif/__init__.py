"""The Bayesian Interchange Format, and pyAgrum's min/max pairs of such files."""
