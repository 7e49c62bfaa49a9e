"""Nothing is stored unless it loads again, or a restart would put its model out of service."""

from pocketron.errors import ConflictError
from pocketron.learning.packing import Bytes
from pocketron.learning.saving import model_from_binary
from pocketron.runtime.pace import HEAVY_BYTES, run
from pocketron.runtime.state_machine import StateMachine


class UnloadableError(ConflictError):
    """A copy of a model cannot be loaded."""


def cause_of(error: Exception) -> str:
    """The message of an unexpected error could quote a sample."""
    return str(error) if isinstance(error, ValueError) else type(error).__name__


async def require_loadable(data: Bytes, is_checkpoint: bool = False) -> None:
    """It works on the bytes, so the model itself goes on meanwhile."""

    def load() -> None:  # what it loads is freed in the thread too
        if is_checkpoint:
            model_from_binary(data)
        else:
            StateMachine.from_snapshot(bytes(data))

    try:
        await run(load, len(data) > HEAVY_BYTES)
    except Exception as error:
        raise UnloadableError(
            f"this copy of the model cannot be loaded ({cause_of(error)}); "
            "roll back to an earlier checkpoint"
        ) from None
