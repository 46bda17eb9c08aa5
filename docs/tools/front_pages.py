"""A hook of MkDocs, which makes pages of the README and the changelog."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "LICENSE": "licence.txt"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, page in PAGES.items():
        text = (ROOT / source).read_text("utf-8")
        text = re.sub(r"\]\((?:docs/)?([^)]*)\)", lambda to: f"]({PAGES.get(to[1], to[1])})", text)
        files.append(File.generated(config, page, content=text))
    return files
