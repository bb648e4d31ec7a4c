# `make docs` builds the manual into site/, with the API reference made from the docstrings.
site_name: Polyseme
use_directory_urls: false  # so that the pages open from the disk, with no server

theme:
  font: false
  features: [navigation.sections]

nav:
  - README.md
  - Tutorials:
      - tutorials/walkthrough.md
      - tutorials/archive.md
  - Guides:
      - guides/indexing.md
      - guides/lines.md
      - guides/senses.md
      - guides/change.md
      - guides/explorer.md
      - guides/python.md
      - guides/models.md
      - guides/upkeep.md
  - Reference:
      - reference/glossary.md
      - reference/api.md
      - reference/inputs.md
      - reference/tables.md
      - reference/encoders.md
      - reference/store-format.md
      - reference/architecture.md
      - reference/development.md
  - Methods and measurements:
      - methods/senses.md
      - methods/change.md
      - methods/lemmas.md
      - methods/vectors.md
      - methods/results.md
      - methods/speed.md

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
