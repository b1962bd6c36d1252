"""File formats, as they are stored.

Each module for images has its `MARKS`, `read_header(file)` and `read_raster(file)`. Both functions
refuse an image past the pixel limit before they allocate for it.
"""
