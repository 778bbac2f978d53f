"""HTTP requests, WebSockets, rate limits, retries and JSON decoding, shared by every provider."""
