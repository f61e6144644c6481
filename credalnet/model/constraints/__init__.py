"""Linear constraints on the entries of tables: their index, polytopes, conflicts and blocks."""
