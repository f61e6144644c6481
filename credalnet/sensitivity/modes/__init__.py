"""How firmly a model holds on to its mode, the most probable joint state of all variables."""
