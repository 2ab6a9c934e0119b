"""Translation and scoring with a trained model."""
