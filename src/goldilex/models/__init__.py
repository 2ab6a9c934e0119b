"""The Transformer, its serialization and its export."""
