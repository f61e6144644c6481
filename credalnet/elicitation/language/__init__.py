"""The judgement language: reading an expert's sentences, and writing sets as sentences."""
