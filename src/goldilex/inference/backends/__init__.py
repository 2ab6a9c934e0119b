"""The libraries that can run a model: PyTorch and CTranslate2."""
