"""Natural-scene statistics: pyramids, divisive normalization and bivariate models."""
