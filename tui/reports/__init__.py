"""The commands' output. A report is a list of `document` blocks, which `terminal` draws."""
