"""The clock and the events of a match, as a feed gives them or as the prices show them."""
