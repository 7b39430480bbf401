site_name: discourse_hf
site_description: Discourse analysis on the Hugging Face stack
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
hooks: [docs/site_files.py]
markdown_extensions: [pymdownx.superfences, pymdownx.highlight]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: |
  model_cards/
  examples/
nav:
  - Start:
      - README.md
      - docs/quickstart.md
  - Guides:
      - docs/guides/tag-an-archive.md
      - docs/guides/parse-a-text.md
      - docs/guides/label-with-a-language-model.md
      - docs/guides/estimate-shares.md
      - docs/guides/fit-a-regression.md
      - docs/guides/train-on-sentences.md
      - docs/guides/train-on-pairs.md
      - docs/guides/use-with-transformers.md
      - docs/guides/distil-a-model.md
      - docs/guides/use-many-machines.md
      - docs/guides/publish-to-the-hub.md
      - docs/export.md
      - docs/guides/reproduce-the-multitask-paper.md
      - docs/guides/reproduce-the-reanchoring-paper.md
      - docs/guides/enter-disrpt.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/recipes.md
      - docs/reference/corpora.md
      - docs/reference/api.md
      - docs/reference/models.md
      - docs/reference/inputs.md
      - docs/reference/outputs.md
      - docs/reference/training-data.md
      - docs/reference/samples.md
      - docs/reference/training.md
      - docs/reference/methods.md
      - docs/reference/glossary.md
  - Results and limits:
      - docs/results.md
      - docs/limits.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/reference/architecture.md
