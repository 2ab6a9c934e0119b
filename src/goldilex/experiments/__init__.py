"""Running the pipeline through DVC, outside the user's work tree."""
