"""A model behind LibreTranslate's HTTP interface."""
