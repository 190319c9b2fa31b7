"""MCP, towards agents and towards servers. Imported only when it is needed."""
