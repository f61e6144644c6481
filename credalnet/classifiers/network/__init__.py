"""Classification with any credal network, through the inference engine."""
