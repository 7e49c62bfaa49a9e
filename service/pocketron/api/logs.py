"""One line for each event, as text or as JSON, on standard error."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from pocketron.api.config import Config


class LineFormatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        event, level = record.getMessage().strip(), record.levelname.lower()
        facts = {**getattr(record, "facts", {}), "worker": record.process}
        if record.exc_info and record.exc_info[0]:
            facts["kind"] = record.exc_info[0].__name__
        if self._as_json:
            return json.dumps({"time": time, "level": level, "event": event, **facts})
        # JSON's quoting keeps any text on its line.
        pairs = " ".join(f"{name}={json.dumps(value)}" for name, value in facts.items())
        return f"{time} {level:7} {json.dumps(event)[1:-1]}  {pairs}"


def logging_setup(config: Config) -> dict[str, Any]:
    """For `logging.config.dictConfig`. There is no access log: a query string holds a sample."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": LineFormatter, "as_json": config.log_format == "json"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"pocketron": {"level": config.log_level.upper()}},
    }
