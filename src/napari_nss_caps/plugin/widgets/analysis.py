"""A widget that runs a recipe on an image and shows its values as layers."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QWidget

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.core.progress import Progress
from napari_nss_caps.layers.labels import LayerTuple
from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.layers.memo import Memo
from napari_nss_caps.layers.outputs import Output
from napari_nss_caps.layers.provenance import script
from napari_nss_caps.layers.recipe import Recipe
from napari_nss_caps.layers.source import suggest_white
from napari_nss_caps.plugin import ownership
from napari_nss_caps.plugin.widgets.controls import Choice, button, check_box, row
from napari_nss_caps.plugin.widgets.notices import copy_script
from napari_nss_caps.plugin.widgets.panel import Panel
from napari_nss_caps.plugin.widgets.picture import PictureControls
from napari_nss_caps.plugin.widgets.slice_follower import SliceFollower

_CLICK_SLACK = 3
"""How far, in screen pixels, the mouse may move during a click."""


class Plan(NamedTuple):
    recipe: Recipe
    outputs: list[Output]


class AnalysisPanel(Panel):
    """Subclasses add their controls, call `finish`, and define `plan` and `present`.

    `run` starts afresh. After it, `refine` follows a control, computing only the steps that differ.
    `latest` is the recipe whose result is shown.
    """

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.picture = PictureControls(self)
        self.latest: Recipe | None = None
        self._memo = Memo()
        self._for_every_slice: Plan | None = None
        self._shown: dict[str, Hashable] = {}
        self._follower = SliceFollower(self, self._follow_slice)

    def plan(self, recipe: Recipe) -> Plan:
        """Add the steps that the controls ask for to `recipe`, whose input is `image`."""
        raise NotImplementedError

    def present(self, values: SimpleNamespace | None) -> None:
        """Fill the panel's plots and tables, or empty them."""
        raise NotImplementedError

    def finish(self, verb: str, tooltip: str, results: QWidget) -> None:
        """Add the controls that every analysis has, and lay the panel out."""
        self.device = self.advanced.add(
            "Device",
            Choice([("Best present", None), "cpu", "cuda", "mps"]),
            "Where to compute. The default is the GPU, if there is one.",
        )
        self.automatic = self.advanced.add(
            "",
            check_box("Run when the image changes"),
            "Run again for each new image, such as while paging through a dataset.",
        )
        self.run_button = button(verb, tooltip, self.run)
        self.copy_button = button(
            "Copy as Python", "Copy a script that reproduces this result.", self.copy_as_python
        )
        self.arrange(row(self.run_button, self.copy_button), results)
        self._soon = self.timer(self._run_again)
        self.on_close.callback(self._withdraw_stale)
        self.on_close.callback(self._forget)
        self.picture.changed.connect(self._on_new_picture)
        self._forget()

    def image_settings(self) -> dict[str, Any]:
        """The keywords of every library function that takes the image."""
        return {"data_range": self.picture.data_range(), "device": self.device.value}

    def results(self) -> dict[str, Layer]:
        """This widget's layers for the chosen image, by role."""
        layer = self.picture.layer
        key = None if layer is None else layer.unique_id
        return ownership.results_of(self.viewer, key, type(self).__name__)

    def run(self) -> None:
        self.runner.cancel()
        self._memo, self._shown = Memo(), {}
        with self.runner.reporting():
            source = self.picture.source()
            if self.picture.data_range() is None:
                self.runner.start(lambda _: suggest_white(source), self._run_with_white)
            else:
                self._start(self.plan(Recipe({"image": source})), self.picture.all_slices)

    def refine(self) -> None:
        if self.latest is not None or self.runner.busy:
            with self.runner.reporting():
                plan = self.plan(Recipe({"image": self.picture.source()}))
                self._start(plan, self.picture.all_slices)

    def copy_as_python(self) -> None:
        assert self.latest is not None
        names = {layer.unique_id: layer.name for layer in self.viewer.layers}
        copy_script(script(self.latest, names))

    def on_click(self, action: Callable[[tuple[int, int]], None]) -> None:
        """Call `action` with the image's pixel when the user clicks one, but not when they drag."""

        def callback(viewer: Viewer, event: Any) -> Iterator[None]:
            active, pressed = viewer.layers.selection.active, event.pos
            if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
                return
            yield
            while event.type == "mouse_move":
                yield
            if self.latest is None or viewer.dims.ndisplay != 2 or self.is_behind_a_tab():
                return
            if math.dist(event.pos, pressed) <= _CLICK_SLACK:
                with self.runner.reporting():
                    if pixel := self.picture.source().pixel_at(event.position):
                        action(pixel)

        self.viewer.mouse_drag_callbacks.append(callback)
        self.on_close.callback(self.viewer.mouse_drag_callbacks.remove, callback)

    def _run_with_white(self, white: float) -> None:
        self.picture.suggest(white)
        self.run()

    def _start(self, plan: Plan, all_slices: bool) -> None:
        recipe, outputs = plan
        memo, shown = self._memo, self._shown
        self._for_every_slice = plan if all_slices else None
        signatures = {output.role: output.signature(recipe, all_slices) for output in outputs}
        layers: dict[str, LayerTuple] = {}

        def postpone(stack: LazyPlanes) -> bool:
            following = memo is self._memo and self._for_every_slice is not None
            return following and self._follower.postpone(stack)

        def work(progress: Progress) -> SimpleNamespace:
            values = memo.run(recipe, progress)
            for output in outputs:
                if signatures[output.role] != shown.get(output.role):
                    layers[output.role] = output.layer(recipe, memo, all_slices, postpone)
            return values

        def deliver(values: SimpleNamespace) -> None:
            wanted = self._for_every_slice
            if wanted is not None and wanted.recipe.source.index != recipe.source.index:
                return  # The viewer has moved on, and that slice is next.
            afresh = not shown
            shown.clear()
            shown.update(signatures)
            self.latest = recipe
            self._show(plan, layers, afresh)
            self.present(values)

        self.runner.start(work, deliver)

    def _show(self, plan: Plan, layers: dict[str, LayerTuple], afresh: bool) -> None:
        self.copy_button.setEnabled(True)
        before = self.results()
        ownership.withdraw(
            self.viewer, [before[role] for role in before if role not in self._shown]
        )
        owner = (plan.recipe.source.key, type(self).__name__)
        if afresh and any(output.kind != "vectors" for output in plan.outputs):
            ownership.hide_other_maps(self.viewer, *owner)
        for output in plan.outputs:
            if made := layers.get(output.role):
                layer = ownership.publish(self.viewer, made, *owner, output.role, reveal=afresh)
                if output.colorbar and (afresh or output.role not in before):
                    layer.colorbar.visible = True
                if output.select:
                    self.viewer.layers.selection.active = layer
        self._follower.reveal()

    def _follow_slice(self) -> None:
        if self._for_every_slice is not None:
            recipe, outputs = self._for_every_slice
            moved = recipe.at(tuple(self.viewer.dims.point))
            with suppress(InputError):  # Past the end of the stack there is nothing to show.
                if moved.source.index != recipe.source.index or not self._memo.holds(moved):
                    self._start(Plan(moved, outputs), all_slices=True)

    def _on_new_picture(self) -> None:
        self.runner.cancel()
        layer, earlier = self.picture.layer, self.latest
        self._forget()
        if self.automatic.isChecked() and layer is not None:
            if earlier is not None and earlier.source.key == layer.unique_id:
                for result in self.results().values():
                    ownership.set_aside(result)
            self._soon.start()

    def _run_again(self) -> None:
        self.run()
        self.runner.when_idle(self._withdraw_stale)

    def _withdraw_stale(self) -> None:
        """Remove the layers that wait for a run that failed, was cancelled or will not come."""
        ownership.withdraw(self.viewer, ownership.stale_results(self.viewer, type(self).__name__))

    def _forget(self) -> None:
        self.latest, self._for_every_slice = None, None
        self._memo, self._shown = Memo(), {}
        self.copy_button.setEnabled(False)
        self.present(None)
