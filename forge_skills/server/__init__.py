"""Talking to MCP servers, and serving the catalog to agents and clients. Most of it needs the extra `[mcp]`."""
