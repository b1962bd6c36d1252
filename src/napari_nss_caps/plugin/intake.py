"""Snapshots of napari layers that are safe to hand to a worker thread."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.layers.placement import Placement
from napari_nss_caps.layers.source import Source


def placement_of(layer: Layer, viewer: ViewerModel) -> Placement:
    """Copy a layer's transforms."""
    shear = np.array(layer.shear, float)
    if shear.ndim == 1:  # napari gives an upper triangle as its entries.
        entries, shear = shear, np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = entries
    world_units = (viewer.dims.units or layer.units)[-layer.ndim :]
    factors = [
        1.0 if own == world else (1 * own).to(world).magnitude
        for own, world in zip(layer.units, world_units, strict=True)
    ]
    return Placement(
        scale=np.array(layer.scale, float),
        shear=shear,
        rotate=np.array(layer.rotate, float),
        translate=np.array(layer.translate, float),
        affine=np.array(layer.affine.affine_matrix),
        unit_factors=np.array(factors),
        units=tuple(layer.units),
        axis_labels=tuple(layer.axis_labels),
    )


def source_of(layer: Layer, viewer: ViewerModel, level: int = 0) -> Source:
    """Describe the slice of an Image or Labels layer that the viewer is on, reading no pixels."""
    dims = viewer.dims
    if layer.ndim > 2 and not {dims.ndim - 2, dims.ndim - 1} <= set(dims.displayed):
        raise InputError(
            f"{layer.name}: pictures are taken from its last two axes, and the viewer shows "
            "others. Roll the axes back, or transpose the data."
        )
    data, placement = layer.data, placement_of(layer, viewer)
    if layer.multiscale:
        data = data[level]
        step = np.divide(layer.level_shapes[0], layer.level_shapes[level])
        offset = (step - 1) / 2
        offset[:-2] = 0  # napari centres a level's pixels, but not its slices.
        placement = placement.regridded(step, offset)
    return Source(
        key=layer.unique_id,
        name=layer.name,
        data=data,
        level=level if layer.multiscale else None,
        placement=placement,
        point=tuple(dims.point),
        path=layer.source.path,
        metadata=layer.metadata,
    )
