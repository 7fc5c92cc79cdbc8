"""Measurements that docs/figures.md reports. They are no part of the package."""
