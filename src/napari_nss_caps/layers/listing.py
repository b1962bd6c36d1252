"""The items of a dataset that pass the browser's filters."""

from dataclasses import dataclass

from napari_nss_caps.core.progress import Progress, track
from napari_nss_caps.datasets.range_dataset import RangeDataset
from napari_nss_caps.datasets.voc import VOCDataset
from napari_nss_caps.layers.items import Dataset, item_names


@dataclass(frozen=True)
class Listing:
    """Some `indices` into a dataset, and the filters that it offers."""

    dataset: Dataset
    indices: list[int]
    splits: tuple[str, ...]
    class_names: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        names = item_names(self.dataset)
        return [names[index] for index in self.indices]

    def script(self, index: int) -> str:
        """Python that gives the dataset's item `index`."""
        arguments = repr(str(self.dataset.root))
        if isinstance(self.dataset, VOCDataset):
            arguments += f", split={self.dataset.split!r}"
        opening = f"dataset = nc.{type(self.dataset).__name__}({arguments})"
        return f"import napari_nss_caps as nc\n\n{opening}\nitem = dataset[{index}]\n"


def list_items(
    dataset: Dataset, split: str | None, class_name: str | None, progress: Progress | None = None
) -> Listing:
    """Filter all that is in a dataset's folder. The splits of range scenes are its subfolders."""
    if isinstance(dataset, RangeDataset):
        folders = [each.path.parent.relative_to(dataset.root).parts[:1] for each in dataset.sources]
        indices = [at for at, folder in enumerate(folders) if split is None or folder == (split,)]
        return Listing(dataset, indices, tuple(sorted({*sum(set(folders), ())})), ())
    voc = VOCDataset(dataset.root, split)
    indices = list(range(len(voc)))
    if class_name is not None:
        searched = track(indices, progress, "Searching")
        indices = [at for at in searched if voc[at].holds(class_name, voc.class_names)]
    return Listing(voc, indices, voc.splits, voc.class_names if voc.is_annotated else ())
