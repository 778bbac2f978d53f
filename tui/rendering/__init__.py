"""A canvas of character cells, and the text, tables, borders and charts that are drawn on it."""
