"""Results as napari layer tuples. Imports neither napari nor Qt."""
