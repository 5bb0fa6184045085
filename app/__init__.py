"""The interfaces that people use: HTTP API, web page and command line."""
