"""Preparing raw text for the model, in the same way for training and inference."""
