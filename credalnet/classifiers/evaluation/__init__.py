"""Scores for sets of classes, cross-validation and tuning."""
