"""`seann check`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from seann.config.files import WORKFLOW, shipped
lazy from seann.pipeline import preflight, study
lazy from seann.report.reading import long_form


@click.command()
@click.argument("config", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def check(config: str | None, as_json: bool) -> None:
    """Show what a config reads, and what its run will cost.

    CONFIG is a YAML file: by default config.yaml, or else the default experiment. Nothing is written.
    """
    default = "config.yaml" if Path("config.yaml").is_file() else WORKFLOW / "config.yaml"
    whole = study.from_file(shipped(config) if config else default)
    whole.require_data()
    with redirect_stdout(sys.stderr):  # what a model or a plugin prints must not spoil the JSON
        read = {experiment.name: preflight.with_forecast(experiment) for experiment in whole.experiments}
    if not whole.experiments[0].is_one_of_many:
        (only,) = read.values()
        print(json.dumps(only, indent=1) if as_json else long_form(only))
    elif as_json:
        totals = {key: sum(own[key] for own in read.values()) for key in ("rows", "seconds")}
        print(json.dumps({"experiments": read, **totals}, indent=1))
    else:
        print("\n\n".join(f"== {name}\n{long_form(own)}" for name, own in read.items()))
