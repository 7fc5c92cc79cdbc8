"""Builds the Debian packages for a Raspberry Pi 4."""
