"""Reading Prometheus's text format."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, body):
        self.text = body.decode() if isinstance(body, bytes) else body
        families = text_string_to_metric_families(self.text)
        self._samples = [sample for family in families for sample in family.samples]

    def samples(self, name, **labels):
        return [
            sample
            for sample in self._samples
            if sample.name == f"stanchion_{name}" and labels.items() <= sample.labels.items()
        ]

    def __call__(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        found = self.samples(name, **labels)
        return sum(sample.value for sample in found) if found else None
