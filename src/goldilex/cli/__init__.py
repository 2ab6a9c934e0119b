"""The goldilex command: argument parsing and printing."""
