"""The tools over MCP. Only `protocol` imports the SDK, and it is imported on first use."""
