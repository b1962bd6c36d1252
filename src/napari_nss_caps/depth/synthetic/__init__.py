"""Made-up outdoor scenes with exact depth, which teach what few range scans show."""
