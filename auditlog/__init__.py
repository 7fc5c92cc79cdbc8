"""Reading and writing audit logs, reduced or not."""
