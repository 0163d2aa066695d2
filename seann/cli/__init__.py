"""The `seann` command. Each subcommand imports what it needs when it runs, so that the help comes at once."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from seann.basics.errors import InputError
from seann.basics.spelling import printable_lines
from seann.cli.check import check
from seann.cli.clean import clean
from seann.cli.explain import explain
from seann.cli.init import init
from seann.config.files import WORKFLOW, shipped

_EXAMPLES = """\b
Examples:
  seann explain photo.jpg --model resnet18.a1_in1k --output why.png
  seann init photos/      then      seann check      then      seann --cores all

Any other arguments go to Snakemake, as those of `seann run` do.
"""


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_ours = bool(args) and args[0] in (*self.commands, "-h", "--help", "--version")
        return super().parse_args(ctx, args if is_ours else ["run", *args])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable_lines(str(error))) from None


class _Passing(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args  # as they are, with any `--`
        return args


@click.group("seann", _Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seann", message="%(package)s %(version)s")
def main() -> None:
    """seann explains a model's predictions, and measures which explanation to trust."""


@main.command(cls=_Passing)
@click.pass_context
def run(ctx: click.Context) -> None:
    """Run the pipeline on config.yaml, with Snakemake's arguments."""
    arguments = [shipped(argument) for argument in ctx.args]
    options = {argument.partition("=")[0] for argument in arguments}
    if Path("config.yaml").is_file() and not options & {"--configfile", "--configfiles"}:
        arguments = ["--configfile=config.yaml", *arguments]
    if not os.access(Path.home(), os.W_OK):  # Snakemake won't start without a place for its cache
        os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake", "cache").absolute()))
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", f"--snakefile={WORKFLOW / 'Snakefile'}", *arguments])


for command in (explain, init, check, clean):
    main.add_command(command)
