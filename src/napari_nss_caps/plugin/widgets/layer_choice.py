"""Choosing among the viewer's layers."""

from collections.abc import Callable

from napari.layers import Image, Labels, Layer
from qtpy.QtCore import Signal

from napari_nss_caps.layers.keys import CLASS_NAMES, ROLE, SCENE
from napari_nss_caps.layers.provenance import PROVENANCE
from napari_nss_caps.layers.strokes import PAINTED_ON
from napari_nss_caps.plugin.ownership import claim_on, is_stale
from napari_nss_caps.plugin.pages import item_of, shelved_for
from napari_nss_caps.plugin.widgets.controls import Choice
from napari_nss_caps.plugin.widgets.panel import Panel

LayerTest = Callable[[Layer], bool]


def is_result(layer: Layer) -> bool:
    return PROVENANCE in layer.metadata


def is_picture(layer: Layer) -> bool:
    """Any image but this plugin's maps. A reconstruction may be analysed in turn."""
    held = claim_on(layer)
    analysable = held is None or held.role == "reconstruction" or not is_result(layer)
    return isinstance(layer, Image) and analysable


def is_photograph(layer: Layer) -> bool:
    role = layer.metadata.get(ROLE, "image")
    return isinstance(layer, Image) and not is_result(layer) and role == "image"


def is_distance_map(layer: Layer) -> bool:
    return (
        isinstance(layer, Image)
        and not layer.rgb
        and layer.metadata.get(ROLE) != "image"
        and (not is_result(layer) or layer.metadata.get(ROLE) == "depth")
    )


def is_measured_range(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.metadata.get(ROLE) == "range"


def is_labels(layer: Layer) -> bool:
    return isinstance(layer, Labels)


def is_ground_truth(layer: Layer) -> bool:
    metadata = layer.metadata
    return is_labels(layer) and metadata.get(ROLE) == "classes" and CLASS_NAMES in metadata


def belongs_elsewhere(layer: Layer, image: Layer) -> bool:
    """Whether `layer` is known to go with another image, which may well be of the same size."""
    theirs, ours = layer.metadata, image.metadata
    if is_result(layer) and (held := claim_on(layer)) is not None:
        return held.source != str(image.unique_id)
    return (
        shelved_for(layer) is not None
        or PAINTED_ON in theirs
        or theirs.get(SCENE, ours.get(SCENE)) is not ours.get(SCENE)
        or item_of(theirs) not in (None, item_of(ours))
    )


class LayerChoice(Choice):
    """The layers that `accepts` lets in. Until the user picks, the top one that `prefers` likes."""

    changed = Signal()

    def __init__(
        self, panel: Panel, accepts: LayerTest, prefers: LayerTest, *, optional: bool = False
    ) -> None:
        super().__init__([("None", None)] if optional else [])
        self._layers = panel.viewer.layers
        self._accepts, self._prefers, self._optional = accepts, prefers, optional
        self._picked = False
        events = self._layers.events
        for emitter in (events.inserted, events.removed, events.renamed, events.reordered):
            panel.listen(emitter, self.refresh)
        self.currentIndexChanged.connect(self._pick)
        self.refresh()

    def refresh(self) -> None:
        before = self.value
        layers = [each for each in self._layers if self._accepts(each) and not is_stale(each)][::-1]
        options = [(layer.name, layer) for layer in layers]
        self.offer([("None", None), *options] if self._optional else options)
        if self.value is not before:
            self._picked = False
        if not self._picked and (preferred := next(filter(self._prefers, layers), None)):
            self._select_quietly(preferred)
        elif not self._picked and self._optional:
            self._select_quietly(None)
        if self.value is not before:
            self.changed.emit()

    def choose_afresh(self) -> None:
        """Forget what the user picked."""
        self._picked = False
        self.refresh()

    def _select_quietly(self, layer: Layer | None) -> None:
        self.blockSignals(True)
        self.value = layer
        self.blockSignals(False)

    def _pick(self) -> None:
        self._picked = True
        self.changed.emit()
