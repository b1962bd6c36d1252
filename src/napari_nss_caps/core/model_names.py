"""The models that ship in the package, the default of each kind first."""

SEGMENTATION_MODELS = ("dinov2-caps", "vgg16-caps", "vgg16-fcn8s")
DEPTH_MODELS = ("dinov2", "nss")
