"""The project's Markdown files, parsed. docs/testing.md explains the marks on code blocks."""

import dataclasses
import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["bench", "docs", "examples", "include", "python", "src", "tests"]


@dataclasses.dataclass
class Block:
    page: Path
    line: int
    language: str  # empty if it is indented, or names none
    marks: dict[str, str]
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


class Page:
    def __init__(self, path, text):
        self.path = path
        self.tokens = MarkdownIt("commonmark").enable("table").parse(text)
        self.blocks = [self._block(t) for t in self.tokens if t.type in ("fence", "code_block")]
        self.inlines = [child for token in self.tokens for child in token.children or ()]

    def __str__(self):
        return str(self.path)

    def _block(self, token):
        language, *words = token.info.split() or [""]
        marks = dict(word.partition("=")[::2] for word in words)
        return Block(self.path, token.map[0] + 1, language, marks, token.content)

    def links(self):
        attributes = {"link_open": "href", "image": "src"}
        return [t.attrs[attributes[t.type]] for t in self.inlines if t.type in attributes]

    def code_spans(self):
        return [token.content for token in self.inlines if token.type == "code_inline"]

    def anchors(self):
        """As GitHub makes them."""
        found = []
        for opening, title in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open":
                text = "".join(child.content for child in title.children)
                found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
        return [f"{a}-{n}" if (n := found[:i].count(a)) else a for i, a in enumerate(found)]


PATHS = [*ROOT.glob("*.md"), *(path for name in FOLDERS for path in (ROOT / name).rglob("*.md"))]
PAGES = [Page(path.relative_to(ROOT), path.read_text()) for path in sorted(PATHS)]
BLOCKS = [block for page in PAGES for block in page.blocks]
