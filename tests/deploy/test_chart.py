import json
import subprocess

import kubernetes_validate
import pytest
import yaml

from stanchion import __version__
from stanchion.config.root import Config
from support.chart import CHART, RefusedError, configuration, pod, render

DASHBOARDS = CHART.parents[1] / "dashboards"
OWN = {
    "models": {"local": {"base_url": "http://llm:8000/v1"}},
    "agents": {"support": {"key": "${KEY}", "budget": {"month_tokens": 50_000_000}}},
    "admin": {"hosts": ["console.example.com"]},
    "limits": {"body": "8MB"},
}
EVERYTHING = {
    "config": OWN,
    "policies": {"rules.rego": "package stanchion.rules\n"},
    "env": [{"name": "OTEL_SERVICE_NAME", "value": "gateway"}],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
    "autoscaling": {"enabled": True},
    "persistence": {"storageClass": "fast"},
    "stickyService": {"enabled": True},
    "tls": {"agentSecret": "agent-cert", "adminSecret": "admin-cert"},
    "opa": {"sidecar": True},
    "podLabels": {"team": "blue"},
    "networkPolicy": {"egress": [{"ports": [{"port": 443}]}]},
    "monitoring": {
        "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
        "prometheusRule": {"enabled": True},
        "dashboards": {"enabled": True},
    },
}
EXTERNAL = {
    "redis": {"bundled": False},
    "config": OWN | {"redis": {"url": "rediss://cache:6380/0", "password": "${PASSWORD}"}},
    "policiesConfigMap": "our-rego",
}
ALONE = {"redis": {"bundled": False}, "replicas": 1}


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def test_strict_lint_passes_on_the_defaults():
    subprocess.run(["helm", "lint", "--strict", CHART], check=True)
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__


@pytest.mark.parametrize(
    ("values", "kubernetes"),
    [({}, "1.37"), (EVERYTHING, "1.29"), (EVERYTHING, "1.37"), (EXTERNAL, "1.33"), (ALONE, "1.33")],
)
def test_objects_and_configuration_match_their_schemas(values, kubernetes):
    release = render(values)
    for each in release.values():
        if not each["apiVersion"].startswith("monitoring.coreos.com/"):
            kubernetes_validate.validate(each, kubernetes, strict=True)
    assert Config.model_validate(configuration(release)).listen == ("0.0.0.0", 8080)


def test_own_configuration_replaces_the_starter_and_keeps_its_sections(everything):
    config = Config.model_validate(configuration(everything))
    assert (list(config.agents), list(config.models)) == (["support"], ["local"])
    assert config.agents["support"].budget.month_tokens == 50_000_000
    assert {"console.example.com", "stanchion-admin.agents.svc"} <= set(config.admin.hosts)
    assert config.limits.body == 8 << 20
    assert pod(everything)["terminationGracePeriodSeconds"] > config.limits.drain + 5


def test_editing_rules_restarts_no_pod(everything):
    edited = render(EVERYTHING | {"config": {}, "policies": {"other.rego": "package other\n"}})
    assert edited["StatefulSet", "stanchion"] == everything["StatefulSet", "stanchion"]
    assert "subPath" not in str(pod(everything))


def test_every_container_is_unprivileged_and_read_only(everything):
    for spec in (pod(everything), pod(everything, "stanchion-redis")):
        assert spec["securityContext"]["runAsNonRoot"]
        assert not spec["automountServiceAccountToken"]
        for container in spec["containers"] + spec.get("initContainers", []):
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }


def test_services_reach_their_pods_and_only_one_has_the_admin_port(everything):
    def reached(service):
        [port] = service["spec"]["ports"]
        return [
            (name, offered["containerPort"])
            for (kind, name), each in everything.items()
            if kind == "StatefulSet"
            and service["spec"]["selector"].items()
            <= each["spec"]["template"]["metadata"]["labels"].items()
            for offered in pod(everything, name)["containers"][0]["ports"]
            if port.get("targetPort", port["port"]) in offered.values()
        ]

    services = {name: each for (kind, name), each in everything.items() if kind == "Service"}
    assert {name: reached(service) for name, service in services.items()} == {
        "stanchion": [("stanchion", 8080)],
        "stanchion-sticky": [("stanchion", 8080)],
        "stanchion-admin": [("stanchion", 8081)],
        "stanchion-redis": [("stanchion-redis", 6379)],
    }
    wanted = everything["ServiceMonitor", "stanchion"]["spec"]["selector"]["matchLabels"].items()
    scraped = [n for n, each in services.items() if wanted <= each["metadata"]["labels"].items()]
    assert scraped == ["stanchion-admin"]


def test_an_empty_list_of_peers_closes_a_port():
    policy = render({"networkPolicy": {"adminFrom": []}})["NetworkPolicy", "stanchion"]["spec"]
    assert policy["ingress"] == [{"ports": [{"port": 8080}], "from": [{"podSelector": {}}]}]


def test_a_packaged_chart_carries_the_rules_and_dashboards(tmp_path):
    subprocess.run(["helm", "package", CHART, "--destination", tmp_path], check=True)
    release = render(EVERYTHING, next(tmp_path.glob("*.tgz")))
    files = [DASHBOARDS / "prometheus" / name for name in ("recording.yaml", "alerts.yaml")]
    groups = [group for file in files for group in yaml.safe_load(file.read_text())["groups"]]
    assert release["PrometheusRule", "stanchion"]["spec"]["groups"] == groups
    for name in ("agent-health", "security", "cost"):
        [carried] = release["ConfigMap", f"stanchion-{name}"]["data"].values()
        original = DASHBOARDS / "grafana" / f"{name}.json"
        assert json.loads(carried) == json.loads(original.read_text())


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replica": 3}, "replica"),
        ({"stickyService": {"enabled": True}, "workers": 2}, "set workers to 1"),
        ({"redis": {"bundled": False}}, "through Redis"),
        (ALONE | {"autoscaling": {"enabled": True}}, "through Redis"),
        ({"config": EXTERNAL["config"]}, "redis.bundled"),
        ({"policies": {"a.rego": ""}, "policiesConfigMap": "ours"}, "either"),
        ({"config": {"agents": {"a": {"key": "in-the-clear"}}}}, "agents/a/key"),
        ({"config": {"models": {"m": {"api_key": "in-the-clear"}}}}, "models/m/api_key"),
        (ALONE | {"config": {"redis": "redis://:in-the-clear@cache"}}, "config/redis"),
    ],
)
def test_values_that_would_do_harm_are_refused(values, complaint):
    with pytest.raises(RefusedError, match=complaint):
        render(values)
