"""The Browse widget."""

from pathlib import Path

from napari.utils.events import Event
from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.layers.items import Dataset, item_layers
from napari_nss_caps.layers.keys import DATASET
from napari_nss_caps.layers.listing import Listing, list_items
from napari_nss_caps.plugin.pages import Pages, item_of
from napari_nss_caps.plugin.readers import read_layers
from napari_nss_caps.plugin.widgets.close_guard import save_annotations
from napari_nss_caps.plugin.widgets.controls import Choice, Note, button, check_box, page, row
from napari_nss_caps.plugin.widgets.notices import copy_script
from napari_nss_caps.plugin.widgets.panel import Panel

_KEYS = {"PageUp": -1, "PageDown": 1, ",": -1, ".": 1}


class BrowseWidget(Panel):
    """Pages through a VOC or range dataset."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.runner.uses_torch = False
        self.pages = Pages(self.viewer)
        self.listing: Listing | None = None
        self.folder = self.form.add(
            "Dataset",
            button("Open a folder…", "", self.choose_folder),
            "A VOC dataset, range scenes or plain photographs. Or drop the folder on napari.",
        )
        self.split = self.form.add(
            "Split", Choice([("All", None)]), "One of VOC's lists, or a subfolder of range scenes."
        )
        self.class_name = self.form.add(
            "Class", Choice([("Any", None)]), "Only the items whose mask or boxes hold this class."
        )
        self.keep_view = self.advanced.add(
            "",
            check_box("Keep the zoom while paging"),
            "Stay on the same spot, such as to compare the frames of one camera.",
        )
        self.position = Note("Layers that you paint on stay in the list, hidden, while you page.")
        self.items = QListWidget()
        self.items.setUniformItemSizes(True)
        self.copy_button = button(
            "Copy as Python", "Copy a script that opens this item.", self.copy
        )
        self.copy_button.setEnabled(False)
        buttons = row(
            button("Previous", "Keys: Page Up or comma.", lambda: self.step(-1)),
            button("Next", "Keys: Page Down or full stop.", lambda: self.step(1)),
            self.copy_button,
        )
        save = button(
            "Save annotations…",
            "Write all that you have painted or drawn, on every item, to one folder.",
            lambda: save_annotations(self.viewer, self),
        )
        self.arrange(buttons, page(self.position, self.items, save, margin=0))
        for control in (self.split, self.class_name, self.items):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # They would take the paging keys.
        for choice in (self.split, self.class_name):
            choice.currentIndexChanged.connect(self._filter)
        self.items.currentRowChanged.connect(self._load)
        for key, by in _KEYS.items():
            earlier = self.viewer.bind_key(key, lambda _, by=by: self.step(by), overwrite=True)
            self.on_close.callback(self.viewer.bind_key, key, earlier, overwrite=True)
        # A reader adds several layers, and all of them should be there first.
        self._opened = self.timer(self._adopt)
        self.listen(self.viewer.layers.events.inserted, self._on_new_layer)
        self._adopt()

    def step(self, by: int) -> None:
        if 0 <= (position := self.items.currentRow() + by) < self.items.count():
            self.items.setCurrentRow(position)

    def choose_folder(self) -> None:
        if folder := self.ask_folder("Open a dataset"):
            self.open_folder(folder)

    def open_folder(self, folder: Path) -> None:
        def work(progress: Progress) -> Listing:
            dataset = read_layers(folder)[0][1].get("metadata", {}).get(DATASET)
            if dataset is None:
                raise InputError(f"{folder}: it holds a stack, not a dataset. Use File > Open.")
            return list_items(dataset, None, None, progress)

        self._clear_filters()
        self.runner.start(work, self._show_listing)

    def copy(self) -> None:
        assert self.listing is not None
        copy_script(self.listing.script(self.listing.indices[self.items.currentRow()]))

    def _on_new_layer(self, event: Event) -> None:
        if not self.pages.turning:
            self.pages.take_in(event.value)
            self._opened.start()

    def _adopt(self) -> None:
        """Take up the dataset of the top layer that was read from one."""
        read = [layer for layer in self.viewer.layers if item_of(layer.metadata)]
        item = item_of(read[-1].metadata) if read else None
        if item is None or item == self.pages.item:
            return
        dataset = read[-1].metadata[DATASET]
        self._clear_filters()
        split = getattr(dataset, "split", None)
        self._list(dataset, split if split in getattr(dataset, "splits", ()) else None, item[1])

    def _clear_filters(self) -> None:
        self.split.offer([("All", None)])
        self.class_name.offer([("Any", None)])

    def _filter(self) -> None:
        if self.listing is not None:
            self._list(self.listing.dataset, self.split.value, (self.pages.item or ("", ""))[1])

    def _list(self, dataset: Dataset, split: str | None, name: str) -> None:
        class_name = self.class_name.value
        self.runner.cancel()
        self.runner.start(
            lambda progress: list_items(dataset, split, class_name, progress),
            lambda listing: self._show_listing(listing, split, name),
        )

    def _show_listing(self, listing: Listing, split: str | None = None, name: str = "") -> None:
        self.listing, names = listing, listing.names
        self.folder.setText(listing.dataset.root.name.replace("&", "&&"))
        self.split.offer([("All", None), *listing.splits], split)
        self.class_name.offer([("Any", None), *listing.class_names])
        self.items.clear()
        self.items.addItems(names)
        self.position.setText("No item passes these filters.")
        self.items.setCurrentRow(names.index(name) if name in names else 0)

    def _load(self, position: int) -> None:
        self.copy_button.setEnabled(position >= 0)
        if self.listing is None or position < 0:
            return
        dataset, index = self.listing.dataset, self.listing.indices[position]
        self.position.setText(f"{position + 1} of {self.items.count()}. Keys: Page Up, Page Down.")
        keep_view = self.keep_view.isChecked()
        self.runner.start(
            lambda _: item_layers(dataset, index),
            lambda made: self.pages.turn_to(made, keep_view=keep_view),
        )
