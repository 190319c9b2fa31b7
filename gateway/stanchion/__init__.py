"""Stanchion, a guardrail gateway for AI agents."""

import os

__version__ = "0.1.0"

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
