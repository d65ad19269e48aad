"""The commands and their options. Each imports its work when it runs, so that `--help` is quick."""

import typer

from inspector.cli import line_commands, model_commands, setup_commands

app = typer.Typer(
    help="Grade falling particles and stone slabs beside the line. Start with `inspector demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for group in (line_commands, model_commands, setup_commands):
    app.add_typer(group.app)
