site_name: napari-nss-caps
theme: readthedocs
hooks: [docs/model_cards.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: { heading_level: 3, show_root_heading: true, show_root_full_path: false, show_source: false }
exclude_docs: |
  *.py
  __pycache__
not_in_nav: cards/*
validation: { omitted_files: warn, anchors: warn, unrecognized_links: warn }
nav:
  - Getting started: index.md
  - In napari:
      - workbench.md
      - tutorials/inspect.md
      - tutorials/overlay.md
      - tutorials/regions.md
      - tutorials/depth.md
      - tutorials/segment.md
      - tutorials/teach.md
      - tutorials/browse.md
  - From Python and the shell:
      - pyramid.md
      - statistics.md
      - corpora.md
      - depth.md
      - segmentation.md
  - Science:
      - findings.md
      - capsules.md
      - methods-statistics.md
      - methods-depth.md
      - methods-segmentation.md
  - Reference:
      - formats.md
      - models.md
      - limits.md
      - figures.md
      - api.md
