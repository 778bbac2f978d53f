"""The dynamic model of a match: a Markov chain on the score, and strengths that drift."""
