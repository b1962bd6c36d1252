"""Small Qt controls, each made in one line. Whatever text they show stays plain text."""

# Qt's stubs say that every child object may be None.
# mypy: disable-error-code="union-attr"

from collections.abc import Callable, Iterable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)


class Note(QLabel):
    """Plain text that never widens its panel."""

    def __init__(self, text: str = "", *, wrap: bool = True) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(40)


class Choice(QComboBox):
    """A drop-down list whose long entries do not widen its panel."""

    def __init__(self, options: Iterable[Any] = ()) -> None:
        """Each option is a value, or a pair of a text and a value."""
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._values: list[Any] = []
        self.offer(options)

    def offer(self, options: Iterable[Any], chosen: Any = None) -> None:
        """Replace the options without a signal, choosing `chosen` or else the same as before."""
        wanted = [chosen] if chosen is not None else [self.value] * bool(self._values)
        pairs = [each if isinstance(each, tuple) else (str(each), each) for each in options]
        self.blockSignals(True)
        self.clear()
        self._values = [value for _, value in pairs]
        self.addItems([text for text, _ in pairs])
        if wanted and wanted[0] in self._values:
            self.value = wanted[0]
        self.blockSignals(False)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        super().showPopup()

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value))


class Slider(QWidget):
    """A slider of whole steps, beside a text that says what the step means."""

    def __init__(
        self, low: int, high: int, value: int, describe: Callable[[int], str] = str
    ) -> None:
        super().__init__()
        self.handle = QSlider(Qt.Orientation.Horizontal)
        self.changed = self.handle.valueChanged
        self._describe = describe
        self._text = QLabel()
        self._text.setMinimumWidth(44)
        self.setLayout(row(self.handle, self._text))
        self.handle.setPageStep(1)
        self.handle.setRange(low, high)
        self.handle.setValue(value)
        self.changed.connect(self.relabel)
        self.relabel()

    @property
    def value(self) -> int:
        return self.handle.value()

    @value.setter
    def value(self, value: int) -> None:
        self.handle.setValue(value)

    def relabel(self) -> None:
        self._text.setText(self._describe(self.value))


class Form(QWidget):
    """Labelled rows, each with its tooltip."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(3)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, label: str, control: Any, tooltip: str) -> Any:
        """Add a row, and give its control back."""
        text = QLabel(label)
        for part in (text, control):
            part.setToolTip(wrapped(tooltip))
        self._rows.addRow(text, control)
        return control

    def show_row(self, control: QWidget, shown: bool) -> None:
        control.setVisible(shown)
        self._rows.labelForField(control).setVisible(shown)


def wrapped(tooltip: str) -> str:
    """Qt breaks a tooltip into lines only if it is rich text."""
    return f"<p>{tooltip}</p>"


def button(text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    control = QPushButton(text)
    control.setToolTip(wrapped(tooltip))
    control.clicked.connect(lambda: action())
    return control


def check_box(text: str, tooltip: str = "", *, checked: bool = False) -> QCheckBox:
    control = QCheckBox(text)
    control.setToolTip(wrapped(tooltip))
    control.setChecked(checked)
    return control


def number(low: int, high: int, value: int, *, lowest_means: str = "") -> QSpinBox:
    """A whole number. With `lowest_means`, the lowest value is shown as those words."""
    control = QSpinBox()
    control.setRange(low, high)
    control.setValue(value)
    control.setSpecialValueText(lowest_means)
    control.setKeyboardTracking(False)
    return control


def row(*parts: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return layout


def page(*parts: QWidget | QHBoxLayout, margin: int = 4, stretch: QWidget | None = None) -> QWidget:
    """Stack controls and rows from the top. `stretch` takes the space that is left, while shown."""
    widget = QWidget()
    layout = QVBoxLayout(widget)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for part in parts:
        if isinstance(part, QWidget):
            layout.addWidget(part, 1 if part is stretch else 0)
        else:
            layout.addLayout(part)
    if stretch is not None:
        layout.addStretch(0)
    return widget
