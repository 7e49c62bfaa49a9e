"""The `pocketron` command."""
