"""An mkdocs hook that makes a page of each model card, which lives beside its weights."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_CARDS = "../src/napari_nss_caps/weights/"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for card in sorted((Path(config.docs_dir) / _CARDS).glob("*.md")):
        files.append(File.generated(config, f"cards/{card.name}", abs_src_path=str(card)))
    return files


def on_page_markdown(markdown: str, **_page: object) -> str:
    """Point the links that work in a clone at those pages."""
    return markdown.replace(f"]({_CARDS}", "](cards/")
