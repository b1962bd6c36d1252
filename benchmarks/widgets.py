"""How soon the widgets answer at 1080p, and what their workers add to the library's calls.

xvfb-run -s "-screen 0 1366x768x24" python benchmarks/widgets.py
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from qtpy.QtCore import QPoint, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QOpenGLWidget
from widget_calls import finish, new_viewer, repaint

import napari_nss_caps as nc
from napari_nss_caps.plugin.launch import PLUGIN

ANSWER_TARGET = 0.1
WORKER_TARGET = 1.2


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def time_answer(case: str, widget: Any, act: Callable[[int], None]) -> None:
    """Time from an action until the window has been painted again."""
    times = []
    QTest.qWait(600)  # The overlay catches up with the last move of a slider.
    finish(widget)
    for turn in range(13):
        start = time.perf_counter()
        act(turn)
        finish(widget)
        repaint()
        times.append(time.perf_counter() - start)
    median, worst = statistics.median(times), max(times)
    print(
        f"{case:<40} median {median * 1e3:4.0f} ms, worst {worst * 1e3:4.0f} ms "
        f"(target {ANSWER_TARGET * 1e3:g} ms: {verdict(median <= ANSWER_TARGET)})"
    )


def time_first_run(widget: Any) -> None:
    """Time the run that imports torch, and the longest that the window is deaf meanwhile."""
    beats, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start(20)
    widget.run()
    finish(widget)
    beats.append(time.perf_counter())
    print(f"First run {beats[-1] - beats[0]:.1f} s, longest pause {np.diff(beats).max():.2f} s")


def time_worker(case: str, widget: Any, library: Callable[[], object], repeats: int = 5) -> None:
    """Time the library, the worker, and the whole run with napari's updating of the layers."""
    times: dict[str, list[float]] = {"library": [], "worker": [], "shown": []}

    def timed(call: Callable[[], object]) -> float:
        QTest.qWait(100)  # The viewer repaints, as it would before the user's next click.
        widget.picture.layer.data[:8, :8] += 1  # A backbone remembers the last image.
        start = time.perf_counter()
        call()
        finish(widget)
        return time.perf_counter() - start

    for _ in range(repeats + 2):
        times["library"].append(timed(library))
        times["shown"].append(timed(widget.run))
        times["worker"].append(widget.runner.seconds)
    alone, worker, shown = (statistics.median(each[2:]) for each in times.values())
    print(
        f"{case:<16} library {alone * 1e3:5.0f} ms, worker {worker * 1e3:5.0f} ms, "
        f"{worker / alone:4.2f}x (target {WORKER_TARGET}x: "
        f"{verdict(worker <= WORKER_TARGET * alone)}), until shown {shown * 1e3:5.0f} ms"
    )


def main() -> None:
    image = cv2.resize(nc.load_sample().image, (1920, 1080), interpolation=cv2.INTER_CUBIC)
    labels = np.add.outer(np.arange(1080) // 270 * 4, np.arange(1920) // 480).astype(np.uint8)
    viewer = new_viewer()
    viewer.add_image(image)

    def alone(name: str) -> Any:
        viewer.window.remove_dock_widget("all")
        del viewer.layers[1:]
        start = time.perf_counter()
        widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)[1]
        repaint()
        print(f"{name} opens in {(time.perf_counter() - start) * 1e3:.0f} ms")
        QTest.qWait(200)
        viewer.fit_to_view()
        return widget

    def analyse() -> None:
        nc.ChannelAnalysis(image).inspect(2, 0)
        nc.statistic_maps(image).at_image_size("correlation")

    widget = alone("Statistics")
    time_first_run(widget)
    time_worker("Statistics", widget, analyse)
    canvas = widget.window().findChild(QOpenGLWidget)

    def click(turn: int) -> None:
        spot = canvas.rect().center() + QPoint(20 * turn - 120, 9 * turn - 50)
        QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=spot)

    def turn_band(turn: int) -> None:
        widget.orientation.value = (turn + 1) % 8

    def change_scale(turn: int) -> None:
        widget.scale.value = turn % 5 + 1

    for region in ("whole image", "clicked window"):
        if region != "whole image":
            time_answer("Click", widget, click)
        time_answer(f"Orientation slider, {region}", widget, turn_band)
        time_answer(f"Scale slider, {region}", widget, change_scale)

    widget = alone("Pyramid and DNT")
    time_worker("Pyramid", widget, lambda: nc.steerable_pyramid(nc.channel_plane(image)))
    time_answer(
        "Pyramid layer's sliders", widget, lambda n: viewer.dims.set_point((0, 1), (n % 5, n % 8))
    )
    widget = alone("Compare regions")
    viewer.add_labels(labels)
    time_worker("Regions", widget, lambda: nc.label_summary(image, labels))
    time_worker("Depth", alone("Depth"), lambda: nc.estimate_depth(image))
    time_worker("Segmentation", alone("Segmentation"), lambda: nc.segment(image))

    widget = alone("Teach")
    widget.paint()
    strokes = viewer.layers[-1].data
    strokes[100:130, 200:1700], strokes[550:580, 700:1200] = 1, 2
    names = widget.classes.names
    time_worker("Teach", widget, lambda: nc.segment(image, nc.teach([image], [strokes], names)), 1)
    viewer.close()


if __name__ == "__main__":
    main()
