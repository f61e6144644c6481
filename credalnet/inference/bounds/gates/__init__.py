"""Short cuts for networks of gates: monotone corners, and modules that collapse to one root."""
