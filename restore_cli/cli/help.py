"""`--help` in sections. Each option states its own section, where it is declared."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from restore_cli.basics.options import Section

Command = TypeVar("Command", bound=Callable[..., Any])
_NAMES_WIDTH = 24  # characters; a longer name gets a line of its own


class _OptionInSection(click.Option):
    def __init__(self, *args: Any, section: Section, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


def option_in(section: Section, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """As `click.option`, for an option that is not among the common ones."""
    return click.option(*names, cls=_OptionInSection, section=section, **attributes)


class CommandWithSections(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[Section, list[tuple[str, str]]] = {section: [] for section in Section}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and (row := each.get_help_record(ctx)):
                rows[each.section if isinstance(each, _OptionInSection) else Section.COMMON].append(row)
        for section in filter(rows.get, Section):
            with formatter.section(section):
                # Names are padded, so that the descriptions of all sections line up.
                formatter.write_dl([(names.ljust(_NAMES_WIDTH), text) for names, text in rows[section]], _NAMES_WIDTH)
