"""The parts of a sentence: table entries, ranges, comparisons, influences and rules."""
