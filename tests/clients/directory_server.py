"""An MCP server with one tool, over stdio."""

from mcp.server import MCPServer

server = MCPServer("directory")


@server.tool()
def get_team(email: str) -> str:
    """Say which team looks after a customer."""
    return f"{email} is in team {email.index('@')}"


server.run()
