"""Creating, migrating and checking a user's project."""
