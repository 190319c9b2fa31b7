"""An agent's `output` and `triage` settings."""

from stanchion.config.values import Settings


class OutputReview(Settings):
    pass


class Triage(Settings):
    pass
