"""A lock that costs next to nothing while no other thread wants it."""

from queue import SimpleQueue


class Lock:
    """It must be compiled: no other thread then runs between testing `is_held` and setting it."""

    def __init__(self) -> None:
        self.is_held = False
        self.waiting = 0
        self.wakings: SimpleQueue[None] = SimpleQueue()

    def acquire(self) -> None:
        while self.is_held:
            self.waiting += 1
            try:
                self.wakings.get()
            finally:
                self.waiting -= 1
        self.is_held = True

    def release(self) -> None:
        self.is_held = False
        if self.waiting:
            self.wakings.put(None)

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()
