"""The ellipsis command."""
