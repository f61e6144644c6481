"""What users state beyond tables: gates, noisy causes and parameters, and their plain forms."""
