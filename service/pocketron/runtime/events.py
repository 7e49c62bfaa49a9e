"""Events that an operator cares about. No event ever holds a sample's contents or a secret."""

import logging
import traceback

logger = logging.getLogger("pocketron")


def log_event(event: str, level: int = logging.INFO, **facts: object) -> None:
    logger.log(level, event, extra={"facts": facts})


def log_crash(error: BaseException, **facts: object) -> None:
    """Say where it happened but not the message, which could quote a sample."""
    frames = traceback.extract_tb(error.__traceback__)[-6:]
    where = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames]
    log_event("unexpected error", logging.ERROR, kind=type(error).__name__, where=where, **facts)
