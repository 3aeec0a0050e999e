"""The articles that both versions of the assistant answer from."""

from pathlib import Path
from typing import NamedTuple


class Article(NamedTuple):
    title: str
    body: str


_, *sections = Path(__file__).with_name("articles.md").read_text(encoding="utf-8").split("\n## ")
ARTICLES = [Article(*section.strip().split("\n", 1)) for section in sections]
