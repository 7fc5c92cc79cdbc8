"""Builds our kernel and a guest with Debian's auditd, and boots them in QEMU."""
