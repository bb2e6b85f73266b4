"""Sphinx's configuration. `make docs` builds the site into build/docs.

The source folder is the repository's root, so links between pages work alike on the site and on a code host.
"""

import contextlib
import re
import sys
import types
import typing
from importlib import metadata
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.napoleon import Config, GoogleDocstring

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

import generated  # noqa: E402

project = "pregel"
release = metadata.version("pregel")
html_title = f"pregel {release}"

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "docs/**"]
exclude_patterns = ["docs/site"]
extensions = ["myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

default_role = "literal"  # Docstrings put code between single backticks, as Markdown does.
autodoc_member_order = "bysource"
add_module_names = False
maximum_signature_line_length = 90
python_display_short_literal_types = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_extra_path = ["index.html"]
html_copy_source = False
html_show_copyright = False


def prepare_page(app: Sphinx, name: str, source: list[str]) -> None:
    """Fills in the generated sections, and adapts what only a code host can show."""
    folder = Path(app.srcdir, name).parent
    text = generated.fill(name, source[0])
    text = re.sub(r'```(\w+) title="(.+)"', r"```{code-block} \1\n:caption: \2\n", text)
    # The site has no pages for folders, so a link to one becomes its text.
    text = re.sub(
        r"\[([^]]+)\]\(([^)#]+)\)", lambda link: link[1] if (folder / link[2]).is_dir() else link[0], text
    )
    source[0] = text + "\n" + (HERE / "sidebar.md").read_text() if name == root_doc else text


def drop_validators(app: Sphinx, function: Any, is_bound: bool) -> None:
    """Types that pydantic checks are `Annotated` with their validators. `get_type_hints` makes them plain."""
    if signature := getattr(function, "__signature__", None):
        hints = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        plain = typing.get_type_hints(types.SimpleNamespace(__annotations__=hints))
        parameters = [own.replace(annotation=plain[name]) for name, own in signature.parameters.items()]
        function.__signature__ = signature.replace(parameters=parameters)
    elif isinstance(function, types.FunctionType):
        with contextlib.suppress(NameError):  # Some types are imported only for mypy.
            function.__annotations__ = typing.get_type_hints(function)


def list_arguments(app: Sphinx, kind: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Converts `Args:` sections. As an extension, napoleon would split an attribute's text at a colon."""
    if "Args:" in lines:
        lines[:] = GoogleDocstring(lines, Config()).lines()


def setup(app: Sphinx) -> None:
    app.connect("source-read", prepare_page)
    app.connect("autodoc-before-process-signature", drop_validators)
    app.connect("autodoc-process-docstring", list_arguments)
