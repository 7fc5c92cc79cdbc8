"""What an analyst does with a log: reconstruct it, compare it, sum it up."""
