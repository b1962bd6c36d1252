"""The samples as layers."""

from napari_nss_caps.datasets.samples import load_sample
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.scenes import image_layer, scene_layers

SAMPLE = "nss_caps_sample"
"""The metadata key of a sample's name."""


def layers_of_sample(name: str) -> list[LayerTuple]:
    """Give the photograph, and the range of a sample that has one."""
    sample = load_sample(name)
    if sample.scene is None:
        layers = [image_layer(sample.image, name, {})]
    else:
        layers = scene_layers(sample.scene)
    for _, options, _ in layers:
        options["metadata"][SAMPLE] = name
    return layers
