"""Reading bytes and text: compression, archives, encodings and format detection."""
