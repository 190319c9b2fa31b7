import re
import subprocess
from pathlib import Path

import yaml

from stanchion.telemetry.catalog import METRICS

ROOT = Path(__file__).parents[2]
RULES = ROOT / "dashboards" / "prometheus"


def load(name):
    return yaml.safe_load((RULES / name).read_text())


ALERTS = [rule for group in load("alerts.yaml")["groups"] for rule in group["rules"]]


def test_promtool_fires_each_alert():
    subprocess.run(["promtool", "test", "rules", RULES / "rules_test.yaml"], check=True)
    cases = [case for test in load("rules_test.yaml")["tests"] for case in test["alert_rule_test"]]
    fired = {case["alertname"] for case in cases if case.get("exp_alerts")}
    assert fired == {alert["alert"] for alert in ALERTS}


def test_each_alert_has_its_runbook_entry():
    entries = re.findall(r"^## (\w+)$", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)
    assert entries == [alert["alert"] for alert in ALERTS]


def test_the_manual_lists_each_metric_with_its_labels():
    manual = (ROOT / "docs" / "telemetry.md").read_text()
    rows = re.findall(r"^\| `(stanchion_\w+)` \|([^|]*)\|", manual, re.MULTILINE)
    listed = {name.removesuffix("_total"): re.findall(r"\w+", labels) for name, labels in rows}
    assert listed == {name: list(metric.labels) for name, metric in METRICS.items()}
