"""Swapping one item of a dataset for another, without losing what the user has made."""

from collections.abc import Sequence

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_nss_caps.layers.items import item_names
from napari_nss_caps.layers.keys import DATASET, INDEX, ROLE
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.plugin.ownership import (
    claim,
    claim_on,
    is_duplicate,
    is_precious,
    is_stale,
    withdraw,
)
from napari_nss_caps.plugin.refill import can_refill, refill

Item = tuple[str, str]
"""A dataset's folder, and an item's name."""
_SHELVED = "nss_caps_shelved"
_BEGUN_ON = "nss_caps_begun_on"
_OWNER = "pages"


def item_of(metadata: dict) -> Item | None:
    """The item that a layer with this metadata was read as."""
    if DATASET not in metadata or INDEX not in metadata or _SHELVED in metadata:
        return None
    return str(metadata[DATASET].root), item_names(metadata[DATASET])[metadata[INDEX]]


def shelved_for(layer: Layer) -> Item | None:
    """The item that `layer` is waiting for, if it is hidden until that comes back."""
    return layer.metadata.get(_SHELVED, [None])[0]


def begun_on(layer: Layer) -> Item | None:
    """The item that was shown when an annotation layer was added."""
    return layer.metadata.get(_BEGUN_ON)


class Pages:
    """Layers that were painted on stay in the viewer, hidden until their item comes back."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.item: Item | None = None
        self.turning = False
        # Strokes and results know their image by its identity, so the same layer must come back.
        self._images: dict[Item, list[Layer]] = {}

    def turn_to(self, made: Sequence[LayerTuple], *, keep_view: bool) -> None:
        """Show the item that `made` was read from. Layers of it in the viewer are taken over."""
        item = item_of(made[0][1]["metadata"])
        assert item is not None
        self.turning = True
        try:
            leaving = [] if item == self.item else self._belongings()
            precious = list(filter(is_precious, leaving))
            if precious:
                self._shelve(precious, leaving)
            spare = [each for each in leaving if each not in precious]
            same_dataset = self.item is not None and self.item[0] == item[0]
            reused = self._open(item, made, spare if same_dataset and not precious else [])
            if all(each in spare for each in reused):  # Or the new layers now cover the results.
                reused += filter(is_stale, spare)
            withdraw(self._viewer, [each for each in spare if each not in reused])
        finally:
            self.turning = False
        if item != self.item and not keep_view:
            self._viewer.fit_to_view()
        self.item = item

    def take_in(self, layer: Layer) -> None:
        """Let a layer that has just been added go with the item, if it is an annotation of it."""
        is_annotation = isinstance(layer, Labels | Shapes | Points)
        if is_annotation and self.item and item_of(layer.metadata) in (None, self.item):
            layer.metadata[_BEGUN_ON] = self.item

    def _belongings(self) -> list[Layer]:
        """The item's layers, the results made from them, and annotations begun while it showed."""
        if self.item is None:
            return []
        layers = [layer for layer in self._viewer.layers if not shelved_for(layer)]
        own = {str(layer.unique_id) for layer in layers if item_of(layer.metadata) == self.item}

        def belongs(layer: Layer) -> bool:
            if (held := claim_on(layer)) is not None:
                return held.layer in own or held.source in own
            return begun_on(layer) == self.item

        return list(filter(belongs, layers))

    def _open(self, item: Item, made: Sequence[LayerTuple], spare: Sequence[Layer]) -> list[Layer]:
        """Show an item, in `spare` layers where they fit, and give the layers that it is in."""
        layers = self._viewer.layers
        returning = [layer for layer in layers if shelved_for(layer) == item]
        for layer in returning:
            layer.visible = layer.metadata.pop(_SHELVED)[1]
        known = [each for each in (*layers, *self._images.pop(item, [])) if not is_duplicate(each)]
        own = {each.metadata[ROLE]: each for each in known if item_of(each.metadata) == item}
        free = {each.metadata[ROLE]: each for each in spare if item_of(each.metadata) and not own}
        shown: dict[str, Layer] = {}
        for one in made:
            role = one[1]["metadata"][ROLE]
            if role in free and can_refill(free[role], one):
                shown[role] = free[role]
                refill(self._viewer, shown[role], one)
            else:
                shown[role] = own.get(role) or Layer.create(*one)
            claim(shown[role], one, item, _OWNER, role)
        for (_, options, _), layer in zip(made, shown.values(), strict=True):
            if layer in spare:
                layer.name = options["name"]
            elif layer not in layers:
                self._viewer.add_layer(layer)
        if any(layer not in spare for layer in shown.values()):
            # A new photograph must not cover the labels that were there before it.
            for layer in [*shown.values(), *returning]:
                layers.move(layers.index(layer), len(layers))
            layers.selection.active = shown.get("classes") or shown.get("image")
        return list(shown.values())

    def _shelve(self, precious: Sequence[Layer], leaving: Sequence[Layer]) -> None:
        assert self.item is not None
        self._images[self.item] = [
            layer for layer in leaving if isinstance(layer, Image) and item_of(layer.metadata)
        ]
        for layer in precious:
            layer.metadata[_SHELVED] = (self.item, layer.visible)
            layer.visible = False
