"""`stanchion check`."""

from pathlib import Path

import click

from stanchion.cli import config_option


@click.command("check")
@config_option
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
def command(config_path: Path, strict: bool) -> None:
    """Validate the configuration and the policy.

    Exits with 2 and prints the file, line and cause of each error. Connects to nothing.
    """
    from stanchion.config.document import Document
    from stanchion.config.load import ConfigError, load_with_warnings
    from stanchion.config.problems import Remark
    from stanchion.detect.pii import PiiDetector
    from stanchion.policy.binary import find_opa
    from stanchion.policy.bundle import Bundle
    from stanchion.policy.verify import verify
    from stanchion.state.keyring import master_secret

    config, warnings = load_with_warnings(config_path)
    bundle = Bundle.read(config)
    warnings += verify(find_opa(config.policy), bundle, config).warnings
    if config.redis is not None:
        master_secret(config)
    if config.detectors.pii.recognizers:
        # Without the models, which may have to be downloaded.
        rules = config.detectors.pii.model_copy(update={"nlp_engine": None, "classifier": None})
        try:
            PiiDetector(rules)
        except ValueError as error:
            remark = Remark(("detectors", "pii", "recognizers"), str(error))
            raise ConfigError(Document(config_path).locate(remark)) from None
    if strict and warnings:
        raise ConfigError(*warnings)
    for warning in warnings:
        click.echo(warning, err=True)
    click.echo(f"{config_path} is valid. Policy revision {bundle.revision}.")
