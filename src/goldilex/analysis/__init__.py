"""Class imbalance, the survey of vocabulary sizes, and the size advice."""
