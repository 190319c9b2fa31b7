"""How this gateway names itself to the collector."""

from opentelemetry.sdk.resources import Resource

from stanchion import __version__


def gateway_resource() -> Resource:
    attributes = {"service.version": __version__, **Resource.create().attributes}
    if str(attributes["service.name"]).startswith("unknown_service"):
        attributes["service.name"] = "stanchion"
    return Resource(attributes)
