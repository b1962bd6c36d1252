"""The entries of File > Open Sample."""

from functools import partial

from napari_nss_caps.layers.samples import layers_of_sample

motorcycle = partial(layers_of_sample, "motorcycle")
astronaut = partial(layers_of_sample, "astronaut")
cat = partial(layers_of_sample, "cat")
coffee = partial(layers_of_sample, "coffee")
