"""`stanchion schema`."""

import json

import click


@click.command("schema")
@click.argument("of", type=click.Choice(["config", "input", "data"]), default="config")
def command(of: str) -> None:
    """Print a JSON Schema for editors.

    `config` describes stanchion.yaml; `input` and `data` describe what Rego can read.
    """
    from stanchion.config.schema import config_schema
    from stanchion.policy.schemas import data_schema, input_schema

    schemas = {"config": config_schema, "input": input_schema, "data": data_schema}
    click.echo(json.dumps(schemas[of](), indent=2))
