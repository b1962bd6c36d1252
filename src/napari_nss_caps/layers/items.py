"""The layers of one item of a dataset, which keep the dataset for the browser to page through."""

from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.voc import VOCDataset
from napari_nss_caps.layers.keys import DATASET, INDEX
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.scenes import stereo_layers
from napari_nss_caps.layers.voc import sample_layers

Dataset = VOCDataset | RangeDataset


def item_names(dataset: Dataset) -> tuple[str, ...]:
    """Give the name of each item."""
    return dataset.ids if isinstance(dataset, VOCDataset) else dataset.names


def item_layers(dataset: Dataset, index: int) -> list[LayerTuple]:
    """Read and show one item."""
    if isinstance(dataset, RangeDataset):
        layers = stereo_layers(dataset.sources[index])
    elif (sample := dataset[index]).labels_path:
        layers = sample_layers(sample, dataset.class_names)
    else:  # Without masks, finding the classes would mean reading every XML file.
        layers = sample_layers(sample)
    for _, options, _ in layers:
        options["metadata"] |= {DATASET: dataset, INDEX: index}
    return layers
