"""Telling the user, in one notification."""

# Qt's stubs say that every child object may be None.
# mypy: disable-error-code="union-attr"

from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils import notifications
from qtpy.QtWidgets import QApplication

from napari_nss_caps.core.errors import InputError
from napari_nss_caps.layers.text import plain


def inform(message: str) -> None:
    notifications.show_info(plain(message))


def warn(message: str) -> None:
    notifications.show_warning(plain(message))


def copy_script(script: str) -> None:
    QApplication.clipboard().setText(script)
    inform("The script is on the clipboard.")


def report(error: BaseException) -> None:
    """Show bad input or a full disk as its message, and a fault of ours with its traceback."""
    if isinstance(error, InputError | OSError):
        notifications.show_error(plain(str(error)))
    elif isinstance(error, MemoryError):
        notifications.show_error("Out of memory. Crop the image, or choose a coarser level of it.")
    else:
        notifications.notification_manager.dispatch(notifications.ErrorNotification(error))


@contextmanager
def reporting() -> Iterator[None]:
    """Turn an error on the viewer's thread into a notification."""
    try:
        yield
    except Exception as error:
        report(error)
