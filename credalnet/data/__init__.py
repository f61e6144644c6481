"""Tables of cases: read them, match their cells to states, encode, discretise and count."""
