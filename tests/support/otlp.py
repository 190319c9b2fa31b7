"""An OTLP receiver for both protocols that keeps what it is sent."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as traces_grpc

_REQUESTS = {
    "/v1/traces": traces.ExportTraceServiceRequest,
    "/v1/metrics": metrics.ExportMetricsServiceRequest,
}


def attributes(holder):
    return {pair.key: _plain(pair.value) for pair in holder.attributes}


def _plain(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    return getattr(value, kind)


class Receiver:
    def __init__(self):
        self.requests = []
        self.headers = {}
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                if self.headers["content-encoding"] == "gzip":
                    body = gzip.decompress(body)
                receiver.keep(_REQUESTS[self.path].FromString(body), self.headers.items())
                self.send_response(200)
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        class Service:
            def __init__(self, response):
                self.response = response

            def Export(self, request, context):  # noqa: N802
                receiver.keep(request, context.invocation_metadata())
                return self.response

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        self._grpc = grpc.server(ThreadPoolExecutor(2))
        traces_grpc.add_TraceServiceServicer_to_server(
            Service(traces.ExportTraceServiceResponse()), self._grpc
        )
        metrics_grpc.add_MetricsServiceServicer_to_server(
            Service(metrics.ExportMetricsServiceResponse()), self._grpc
        )
        self._ports = {
            "http/protobuf": self._http.server_port,
            "grpc": self._grpc.add_insecure_port("127.0.0.1:0"),
        }
        self._grpc.start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._grpc.stop(0)
        self._http.shutdown()
        self._http.server_close()

    def environment(self, protocol="http/protobuf"):
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._ports[protocol]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        }

    def keep(self, request, headers):
        self.answering.wait()
        self.headers = {name.lower(): value for name, value in headers}
        self.requests.append(request)

    @property
    def spans(self):
        return [
            span
            for request in self.requests
            for resource in getattr(request, "resource_spans", ())
            for scope in resource.scope_spans
            for span in scope.spans
        ]

    @property
    def metrics(self):
        """The latest export of each metric."""
        return {
            metric.name: metric
            for request in self.requests
            for resource in getattr(request, "resource_metrics", ())
            for scope in resource.scope_metrics
            for metric in scope.metrics
        }
