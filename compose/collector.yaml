receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}
exporters:
  otlphttp:
    endpoint: http://jaeger:4318
service:
  pipelines:
    traces: {receivers: [otlp], exporters: [otlphttp]}
