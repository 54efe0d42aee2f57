"""Filling the templates. Whatever came from a file or a user stays text."""

import re
from typing import Any

import jinja2

MARKDOWN_SIGNS = re.compile(r"([\\`*_\[\]<>|#&!~$])")


def render(package: str, template: str, **values: Any) -> str:
    """From the `templates` of a package such as "catalog". All may include those of "support"."""
    loaders = [jinja2.PackageLoader(f"notelake.{name}") for name in (package, "support")]
    is_markdown = template.endswith(".md")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=not is_markdown,
        finalize=_as_markdown_text if is_markdown else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, digits=0: f"{value:,.{digits}f}"
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(values) + "\n"


def _as_markdown_text(value: Any) -> str:
    return MARKDOWN_SIGNS.sub(r"\\\1", " ".join(str(value).split()))
