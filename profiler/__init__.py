"""Logs in, templates out; and what the kernel would make of a log with them."""
