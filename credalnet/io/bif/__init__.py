"""The Bayesian Interchange Format, its min/max pairs of files, and its relative DSC."""
