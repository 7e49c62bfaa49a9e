"""What watches a stream as it is learned, and keeps what it finds."""
