"""Rendering the HTML templates. Every value is escaped."""

from functools import cache

import jinja2

from restore_cli.basics.errors import printable
from restore_cli.basics.version import __version__

GENERATOR = '<meta name="generator" content="restore'  # identifies a page that restore wrote, which may be overwritten
_PACKAGE = "restore_cli.report"


@cache
def _environment(package: str) -> jinja2.Environment:
    """Another package's templates may include the report's."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, _PACKAGE)])
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def render_template(template: str, package: str = _PACKAGE, /, **values: object) -> bytes:
    return _environment(package).get_template(template).render(version=__version__, **values).encode()
