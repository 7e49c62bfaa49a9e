"""Work that no request waits for: snapshots, checkpoints, and converting exports."""
