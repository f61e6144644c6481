"""The most probable joint states of some variables, with all the others summed out."""
