"""From a query to a list of contractions: prune, order, and fill the buckets."""
