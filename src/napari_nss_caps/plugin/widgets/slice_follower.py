"""Keeping the viewer responsive while it moves through a lazily computed stack."""

from collections.abc import Callable

from napari.layers import Layer
from qtpy.QtCore import QThread

from napari_nss_caps.layers.lazy import LazyPlanes
from napari_nss_caps.plugin.widgets.panel import Panel


class SliceFollower:
    """Calls `moved` when a slider moves, and hides the layers that are not ready for it.

    napari slices its layers on its own thread before it tells anyone else of a move. For that
    moment only, `postpone` lets a lazy layer give a blank instead of computing.
    """

    def __init__(self, panel: Panel, moved: Callable[[], None]) -> None:
        self._viewer, self._moved, self._thread = panel.viewer, moved, QThread.currentThread()
        self._seen = self._viewer.dims.point
        self._postponed: list[LazyPlanes] = []
        self._hidden: list[Layer] = []
        panel.listen(self._viewer.dims.events.point, self._follow, "first")

    def postpone(self, stack: LazyPlanes) -> bool:
        moving = QThread.currentThread() == self._thread and self._viewer.dims.point != self._seen
        if moving:
            self._postponed.append(stack)
        return moving

    def reveal(self) -> None:
        """Show the hidden layers again, now that their slice is there."""
        while self._hidden:
            self._hidden.pop().visible = True

    def _follow(self) -> None:
        self._seen = self._viewer.dims.point
        for layer in self._viewer.layers if self._postponed else ():
            if any(layer.data is stack for stack in self._postponed):
                layer.visible = False
                self._hidden.append(layer)
        self._postponed.clear()
        self._moved()
