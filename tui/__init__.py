"""All that a person sees: the command line, screens and panels."""
