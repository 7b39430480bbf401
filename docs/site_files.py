"""A MkDocs hook. The site has the repository's own layout, so that one link works in both."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

_PAGES = ("*.md", "docs/**/*.md", "docs/*.png", "model_cards/*.md", "examples/data/*.md", "examples/tutorials/*.ipynb")


def on_files(files: Files, config: Any) -> Files:
    root = Path(config.config_file_path).parent
    of_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    names = (path.relative_to(root).as_posix() for pattern in _PAGES for path in sorted(root.glob(pattern)))
    return Files(
        [*of_the_theme, *(File(name, str(root), config.site_dir, config.use_directory_urls) for name in names)]
    )
