"""Sealed logs: verifying them, and storing them off the board."""
