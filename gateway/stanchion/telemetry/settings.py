"""What the standard OTEL_* variables ask for. The exporters read the rest of them themselves."""

import logging
import os
from typing import Literal

log = logging.getLogger(__name__)

Signal = Literal["TRACES", "METRICS"]


def exported(signal: Signal) -> bool:
    """Unlike in an SDK, silence means no: the gateway connects only to what it is told to."""
    if word("OTEL_SDK_DISABLED") == "true":
        return False
    if exporters := word(f"OTEL_{signal}_EXPORTER"):
        return "otlp" in map(str.strip, exporters.split(","))
    return bool(_otlp(signal, "ENDPOINT"))


def over_grpc(signal: Signal) -> bool:
    protocol = _otlp(signal, "PROTOCOL")
    if protocol not in ("", "grpc", "http/protobuf"):
        log.warning("The OTLP protocol %r is not supported; using http/protobuf.", protocol)
    return protocol == "grpc"


def captures_content() -> bool:
    choice = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return choice in ("span_only", "span_and_event", "true")


def word(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def number(name: str, default: int) -> int:
    value = word(name)
    if value.isdecimal() and int(value) > 0:
        return int(value)
    if value:
        log.warning("%s must be a whole number above 0; using %d.", name, default)
    return default


def _otlp(signal: Signal, option: str) -> str:
    return word(f"OTEL_EXPORTER_OTLP_{signal}_{option}") or word(f"OTEL_EXPORTER_OTLP_{option}")
