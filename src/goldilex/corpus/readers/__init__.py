"""One reader per corpus file format."""
