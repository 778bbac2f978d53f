"""ESPN: live scores, and the timelines of past matches."""
