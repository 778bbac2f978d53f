"""The stored formats: tick JSON, recordings and the ledger."""
