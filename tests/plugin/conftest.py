"""A real napari viewer for the tests, on a virtual display where there is no other."""

import ctypes.util
import os
import shutil
import subprocess
import sys

import pytest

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
