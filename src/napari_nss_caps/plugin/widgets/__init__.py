"""Dock widgets. Each gathers arguments, starts a worker and shows the result."""
