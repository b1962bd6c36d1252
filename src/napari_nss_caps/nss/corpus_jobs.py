"""The work on one scene of a corpus, which is the same here and on a cluster."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from napari_nss_caps.core.device import DeviceLike
from napari_nss_caps.core.errors import ITEM_ERRORS, InputError
from napari_nss_caps.core.gpu_memory import falls_back_to_cpu
from napari_nss_caps.nss.channels import prepare_channels
from napari_nss_caps.nss.corpus_sources import Source
from napari_nss_caps.nss.corpus_store import Records
from napari_nss_caps.nss.survey import Settings, Survey, survey

Outcome = Survey | str | None
"""A scene's survey, the reason why it has none, or None if it needed no work."""


@dataclass
class Entry:
    """What became of one scene: the `key` of its record, or the reason for its `failure`."""

    name: str
    key: str = ""
    failure: str | None = None
    reused: bool = False


Outcomes = Generator[tuple[Entry, Outcome]]


@dataclass
class Job:
    """One scene on its way. Each step notes a failure in `entry`, and does not raise it."""

    source: Source
    entry: Entry
    settings: Settings

    @property
    def settled(self) -> bool:
        """Whether there is nothing left to measure."""
        return self.entry.reused or self.entry.failure is not None

    def look_up(self, records: Records) -> None:
        """Find the scene's key, and whether it has a record already."""
        try:
            self.entry.key = self.source.fingerprint(self.settings)
            self.entry.reused = records.holds(self.entry.key)
        except ITEM_ERRORS as error:
            self.entry.failure = self.source.describe(error)

    def read(self) -> Any:
        """Give the image and the range map, having made sure that they are those of the key."""
        if self.settled:
            return None
        try:
            pixels = self.source.read()
            if self.source.files and self.source.fingerprint(self.settings) != self.entry.key:
                raise InputError(
                    "it changed during the run, or a worker has another copy of it or another "
                    "version of this package. Run again."
                )
        except ITEM_ERRORS as error:
            self.entry.failure = self.source.describe(error)
            return None
        return pixels

    def measure(self, pixels: Any, device: DeviceLike) -> Outcome:
        """Survey what `read` gave."""
        if self.settled:
            return self.entry.failure
        try:
            return _survey(*pixels, settings=self.settings, device=device)
        except ITEM_ERRORS as error:
            return self.source.describe(error)


@falls_back_to_cpu
def _survey(image: Any, range_map: Any, *, settings: Settings, device: DeviceLike) -> Survey:
    planes = prepare_channels(image, range_map, settings.channels, settings.data_range, device)
    return survey(*planes, settings)
