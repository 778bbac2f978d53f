"""The Betfair Exchange: its session, prices and scores."""
