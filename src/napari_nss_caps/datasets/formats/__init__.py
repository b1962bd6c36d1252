"""One module an image format, each with its `MARKS`, `read_header(file)` and `read_raster(file)`.

Both functions refuse an image past the pixel limit before they allocate for it.
"""
