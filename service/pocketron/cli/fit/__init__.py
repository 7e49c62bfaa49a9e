"""`pocketron fit`: the command, the file as one matrix, the report and the pictures."""
