"""The HTTP API, the event websocket and the dashboard's files."""
