"""The schema of params.yaml, one module per section, with loading and editing."""
