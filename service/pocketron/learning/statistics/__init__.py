"""What is known of the stream so far, by which every member is shown a sample."""
