"""Turns functions of a connection into the methods of one part of the store."""

from collections.abc import Callable, Coroutine
from functools import wraps
from sqlite3 import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar

from pocketron.store.sqlite.link import SqliteLink
from pocketron.store.sqlite.sweep import Sweeper

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Part:
    def __init__(self, link: SqliteLink, sweeper: Sweeper) -> None:
        self.link = link
        self.sweeper = sweeper


def transaction(
    work: Callable[Concatenate[Connection, Arguments], Result], writes: bool, frees: bool = False
) -> Callable[Concatenate[Part, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(work)
    async def method(part: Part, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        result = await part.link.run(lambda db: work(db, *args, **kwargs), writes, frees)
        if frees:
            part.sweeper.start()
        return result

    return method
