"""The models that ship in the package, the default of each kind first."""

SEGMENTATION_MODELS = ("dinov2-caps", "vgg16-caps", "vgg16-fcn8s")
DEPTH_MODELS = ("dinov2", "nss")
UNLABELLED = "unlabelled"
"""The name of label 0 in a taught model, and in the strokes that teach it."""
