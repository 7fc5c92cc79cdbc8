"""Workloads for the guest, and the experiments that run them."""
