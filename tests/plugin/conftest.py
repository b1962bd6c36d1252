"""A real napari viewer for the tests, on a virtual display where there is no other."""

import ctypes.util
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from skimage import data

# Qt aborts the whole process if one of these is absent, so look before starting it.
DEBIAN_PACKAGE_OF_LIBRARY = {
    "GL": "libgl1",
    "EGL": "libegl1",
    "GLX_mesa": "libglx-mesa0 libgl1-mesa-dri",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-image": "libxcb-image0",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
}


def give_up(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def display():
    """Make sure of a display, starting Xvfb if need be."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return
    missing = [] if shutil.which("Xvfb") else ["xvfb"]
    missing += [
        package
        for library, package in DEBIAN_PACKAGE_OF_LIBRARY.items()
        if not ctypes.util.find_library(library)
    ]
    if missing:
        give_up(f"Viewer tests need a display, or these Debian packages: {' '.join(missing)}")
    # With -terminate the server leaves after Qt does; stopping it sooner would abort Qt.
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-terminate"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    number = server.stdout.readline().strip()
    if not number:
        give_up("Viewer tests need a display, and Xvfb (Debian package xvfb) did not start")
    os.environ.update(DISPLAY=f":{number}", QT_QPA_PLATFORM="xcb")


@pytest.fixture(scope="session")
def qapp_args(display):
    """pytest-qt asks for this just before it starts Qt."""
    return ["napari-nss-caps-tests"]


@pytest.fixture
def viewer(make_napari_viewer_proxy):
    """A real viewer, behind the proxy through which plugins see it."""
    return make_napari_viewer_proxy()


class User:
    """Works the widgets as a person would, and fails a test on any error that it did not expect."""

    def __init__(self, viewer, qtbot, notifications):
        self.viewer, self.qtbot, self.notifications = viewer, qtbot, notifications
        self.widgets = []

    def open(self, name):
        self.widgets.append(self.viewer.window.add_plugin_dock_widget("napari-nss-caps", name)[1])
        return self.widgets[-1]

    def wait(self):
        from napari_nss_caps.plugin.widgets.runner import Runner

        runners = [each for widget in self.widgets for each in widget.findChildren(Runner)]
        self.qtbot.wait(1)
        self.qtbot.waitUntil(lambda: not any(each.busy for each in runners), timeout=300_000)

    def run(self, widget):
        """Press the main button, and give the widget's layers by role."""
        widget.run_button.click()
        self.wait()
        assert self.errors() == []
        return widget.results()

    def errors(self):
        """The error notifications since the last call."""
        messages = [each.message for each in self.notifications if each.severity == "error"]
        self.notifications.clear()
        return messages

    def click(self, position, *, drag=0):
        """Press and release the mouse at a position in the world."""
        from napari.utils._test_utils import read_only_mouse_event
        from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks

        steps = (
            (mouse_press_callbacks, "mouse_press", 0),
            (mouse_release_callbacks, "release", drag),
        )
        for send, kind, moved in steps:
            pixel = np.array([moved, 0])
            event = read_only_mouse_event(type=kind, button=1, position=position, pos=pixel)
            send(self.viewer.__wrapped__, event)
        self.wait()

    def press(self, widget, text):
        from qtpy.QtWidgets import QPushButton

        (button,) = (each for each in widget.findChildren(QPushButton) if each.text() == text)
        button.click()
        self.wait()

    def save(self, widget, text, path, inside=None):
        """Press a button that asks for a file's name, and answer with `path`."""
        widget.ask_save_path = lambda *_: path
        self.press(inside or widget, text)
        return path

    def copied_script(self, widget):
        from qtpy.QtWidgets import QApplication

        widget.copy_button.click()
        return QApplication.clipboard().text()

    def run_copied_script(self, widget):
        """Give the variables that "Copy as Python" defines."""
        variables = {}
        exec(self.copied_script(widget), variables)
        return variables


@pytest.fixture
def user(viewer, qtbot):
    from napari.utils.notifications import notification_manager

    notifications = []

    def record(notification):
        notifications.append(notification)

    notification_manager.notification_ready.connect(record)
    user = User(viewer, qtbot, notifications)
    yield user
    user.wait()
    notification_manager.notification_ready.disconnect(record)
    notification_manager.records.clear()
    assert user.errors() == []


@pytest.fixture(scope="session")
def photograph():
    """A small colour photograph of odd size."""
    return data.chelsea()[20:275:2, 60:402:2].copy()


@pytest.fixture(scope="session", autouse=True)
def _one_number_of_threads():
    """Starting numba's threads, as napari's labels do, resets OpenMP's number on this thread.

    Were that not torch's number, a widget's worker and its test would round differently.
    """
    import numba
    import torch

    threads = torch.get_num_threads()
    numba.get_num_threads()
    torch.set_num_threads(threads)
