"""Every flight of every vehicle in a folder: their verdicts, and how the vehicles differ."""
