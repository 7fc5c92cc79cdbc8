"""Response-time analysis of a task set, with no audit, with stock audit and with Ellipsis."""
