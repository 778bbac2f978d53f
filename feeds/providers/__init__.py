"""The live feeds: one interface, and an implementation for each service, URL or growing file."""
