"""One model on one worker: its queue of requests, and following its log."""
