"""The methods of `CredalNetwork` by subject. `graph` is the base, then `sets`, then `rules`."""
