"""One tree of errors for the class, the service and the client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self


class PocketronError(Exception):
    """`detail` names the cause; `index` is the place of the sample at fault in its batch."""

    status = 500
    code = "error"

    def __init__(self, reason: str, index: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.index = index

    @property
    def detail(self) -> str:
        if self.index is None:
            return self.reason
        return f"sample {self.index + 1} (index {self.index}): {self.reason}"

    def __str__(self) -> str:
        return self.detail

    def at(self, index: int | None) -> Self:
        """Say which sample of a batch is at fault."""
        self.index = index
        return self


class InputError(PocketronError, ValueError):
    """A sample, setting, name or file that cannot be used. Nothing was changed."""

    status = 422
    code = "invalid-input"


class MalformedError(InputError):
    """The bytes are not JSON."""

    status = 400
    code = "malformed"


class TooLargeError(InputError):
    """The request is past a limit on size; send it in parts."""

    status = 413
    code = "too-large"


class UnauthorizedError(PocketronError):
    """The key is missing or unknown."""

    status = 401
    code = "unauthorized"


class ForbiddenError(PocketronError):
    """The caller may not do this."""

    status = 403
    code = "forbidden"


class NotFoundError(PocketronError):
    """No such model or pending id."""

    status = 404
    code = "not-found"


class ConflictError(PocketronError):
    """The name or id is taken by something else, or there is no room for another model."""

    status = 409
    code = "conflict"


class MovedOnError(ConflictError):
    """The model stands at another position in the source than the request follows."""

    code = "moved-on"


class BusyError(PocketronError):
    """A queue is full. Nothing was changed; try again shortly."""

    status = 429
    code = "busy"


class DamagedError(PocketronError):
    """What the store holds for one model cannot be read."""

    code = "damaged"


class LostError(DamagedError):
    """A model that a worker holds is gone from the store, though nobody deleted it."""

    code = "lost"


class UnavailableError(PocketronError):
    """The store or the server is away. A write may or may not have happened."""

    status = 503
    code = "unavailable"


class InputWarning(UserWarning):
    """The input was taken, but is probably not what was meant."""


def quote(value: object, most: int = 60) -> str:
    """Show a user's value in a message: escaped, and short however long it is."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge integer"
    text = repr(value[: most + 1] if isinstance(value, str) else value)
    return text if len(text) <= most else text[:most] + "..."


@contextmanager
def naming_rows(rows: Sequence[int]) -> Iterator[None]:
    """Says which sample of a batch is at fault, where only these rows of it were taken."""
    try:
        yield
    except InputError as error:
        raise error.at(None if error.index is None else rows[error.index]) from None
