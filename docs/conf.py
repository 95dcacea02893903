"""Sphinx's settings. ``./run manual`` builds the site."""

import re
from pathlib import Path

from sphinx.application import Sphinx

import csed

project = "csed"
author = "the csed developers"
release = csed.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4

default_role = "py:obj"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings say what each argument may be
# One entry of a docstring may describe several names.
napoleon_use_param = napoleon_attr_annotations = False
napoleon_custom_sections = [("Attributes", "params_style")]


def name_source_folders(app: Sphinx, page: str, source: list[str]) -> None:
    """The site offers a linked file of the clone for download. A folder or a note there it can only name."""

    def named(link: re.Match[str]) -> str:
        path = Path(app.srcdir).parent / link["path"]
        is_named = path.is_dir() or (path.suffix == ".md" and path.exists())
        return f"{link['text']} (`{link['path']}` in the clone)" if is_named else link[0]

    source[0] = re.sub(r"\[(?P<text>[^]]+)\]\(\.\./(?P<path>[^)#]+)[^)]*\)", named, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", name_source_folders)
