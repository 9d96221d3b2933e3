"""Settings for Sphinx, which builds these pages as a site: `make docs`."""

import re

from sphinx.application import Sphinx

project = html_title = "glmflow"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
nitpicky = True
smartquotes = False
myst_heading_anchors = 3  # a code host's anchors, so that one link serves both


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the side bar from the front page's sections, since a code host would show a toctree as code."""
    if page != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        links = re.findall(r"\[([^]]+)\]\(([\w/-]+)\.md\)", section)
        pages = "\n".join(f"{title} <{path}>" for title, path in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def setup(app: Sphinx) -> None:
    from pygments.lexers import PythonLexer

    app.add_lexer("snakemake", PythonLexer)
    app.connect("source-read", add_navigation)
