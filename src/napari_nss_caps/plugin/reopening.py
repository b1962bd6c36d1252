"""Photographs that napari's own reader opened, without something that ours would have read."""

from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Layer

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.datasets.decoding import read_header
from napari_nss_caps.datasets.pairing import find_pair
from napari_nss_caps.datasets.profiles import alters_colours
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.plugin.intake import placement_of


def left_out(layer: Layer) -> list[str]:
    """Name what the layer's file holds, or has beside it, and the layer lacks."""
    if layer.source.reader_plugin != "napari" or layer.ndim != 2 or layer.multiscale:
        return []
    path = Path(layer.source.path)
    try:
        header, pair = read_header(path), find_pair(path)
    except InputError:
        return []
    lacks = {
        "rotation": header.orientation != 1,
        "colour profile": alters_colours(header.profile),
        "CMYK colours": header.colour == "cmyk",
        "16-bit values": header.bits == 16 and layer.dtype.itemsize == 1,
        "range": pair.image is not None and pair.range is not None,
    }
    return [part for part, lacking in lacks.items() if lacking]


def supersede(viewer: ViewerModel, old: Layer, made: list[LayerTuple]) -> None:
    """Put `made` where `old` lies. That stays, hidden, as the user may have worked on it."""
    place = placement_of(old, viewer).layer_options()
    old.name, old.visible = f"{old.name} (napari's reading)", False
    for data, options, kind in made:
        viewer.add_layer(Layer.create(data, options | place, kind))
