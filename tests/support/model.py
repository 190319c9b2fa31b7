"""The scripted model, for tests: `with ModelServer() as model: model.say("Hello")`."""

from stanchion.demo.model_server import ModelServer
from stanchion.demo.script import Say, Seen, ToolCall

__all__ = ["ModelServer", "Say", "Seen", "ToolCall"]
