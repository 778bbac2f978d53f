"""The open matches, and the data that screens draw. It imports no screen and no app."""
