"""GeNIe's XDSL format, with its noisy-MAX nodes and its dynamic networks."""
