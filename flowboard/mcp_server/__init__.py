"""`flowboard mcp`: a stdio MCP server with which a model outside flowboard starts and supervises runs."""
