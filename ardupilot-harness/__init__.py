"""Runs an autopilot, or the stand-in for one, in the guest: the experiments and the attacks."""
