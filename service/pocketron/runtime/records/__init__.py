"""What a log holds: the kinds of record, and the entries that group them."""
