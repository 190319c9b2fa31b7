"""The SDK's span exporters, made to take a finished request.

They know the endpoints, headers, TLS, compression and retries that the environment sets, but their
public way in is the SDK's span objects, which cost several times more than all the rest of our
telemetry. The two private names used here are why pyproject.toml pins their minor version.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace.export import SpanExportResult

from stanchion.telemetry import settings


class Sender(NamedTuple):
    send: Callable[[ExportTraceServiceRequest], bool]  # blocks; false if the batch is lost
    shutdown: Callable[[], None]


def span_sender() -> Sender:
    return _grpc() if settings.over_grpc("TRACES") else _http()


def _http() -> Sender:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    exporter = OTLPSpanExporter()
    return Sender(
        lambda request: exporter._client.export(request.SerializeToString()).success,
        exporter.shutdown,
    )


def _grpc() -> Sender:
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

    class Exporter(OTLPSpanExporter):
        def _translate_data(self, data: Any) -> Any:
            return data[0]

    exporter: Any = Exporter()
    return Sender(
        lambda request: exporter.export([request]) is SpanExportResult.SUCCESS, exporter.shutdown
    )
