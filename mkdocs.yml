site_name: discourse_hf
site_description: Discourse analysis on the Hugging Face stack
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
hooks: [docs/site_files.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            heading_level: 3
markdown_extensions: [pymdownx.superfences, pymdownx.highlight]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: model_cards/
nav:
  - Start: README.md
  - Tag and count:
      - docs/tagging.md
      - docs/labels.md
      - docs/reading.md
      - docs/splitting.md
      - docs/language-models.md
      - docs/shares.md
      - docs/coders.md
      - docs/regressions.md
  - Train:
      - docs/own-corpus.md
      - docs/training.md
      - docs/recipes.md
      - docs/corpora.md
      - docs/distillation.md
      - docs/semi-supervised.md
      - docs/experiments.md
      - docs/hub.md
  - Relate:
      - docs/relations.md
      - docs/parsing.md
      - docs/disrpt.md
  - Evidence:
      - docs/results.md
      - docs/relation-results.md
      - docs/variants.md
      - docs/papers.md
      - docs/limits.md
  - Reference:
      - docs/transformers.md
      - docs/python.md
      - docs/api.md
      - docs/glossary.md
      - docs/architecture.md
      - CHANGELOG.md
      - CONTRIBUTING.md
