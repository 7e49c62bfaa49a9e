"""Samples that wait for their labels, on Redis. The scripts are in lua/pending/."""

from itertools import chain

from pocketron import limits
from pocketron.store.contract import pending as contract
from pocketron.store.contract.log import TOKEN_BYTES
from pocketron.store.contract.pending import Pending, Waiting
from pocketron.store.redis.link import RedisLink


class RedisPending:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def remember(
        self,
        name: str,
        records: dict[str, Pending],
        lifetime_seconds: float,
        most_bytes: int,
        keep_overdue: bool = False,
    ) -> bool:
        settings = max(int(lifetime_seconds * 1000), 1), most_bytes, contract.PENDING_OVERHEAD_BYTES
        pairs = chain(*((sample_id, b"".join(record)) for sample_id, record in records.items()))
        reply = (
            await self._link.run_on_model(
                "pending/remember", name, *settings, int(keep_overdue), *pairs, durable=True
            )
        ).value
        if reply[0] == b"conflict":
            raise contract.id_taken(reply[1].decode())
        if reply[0] == b"full":
            raise contract.too_many_pending(most_bytes)
        return bool(reply[0] == b"ok")

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool = False
    ) -> list[Pending | None]:
        ticket, header = TOKEN_BYTES, 2 * TOKEN_BYTES
        return [
            Pending(record[:ticket], record[ticket:header], record[header:]) if record else None
            for record in (
                await self._link.run_on_model("pending/recall", name, int(overdue_too), *ids)
            ).value
        ]

    async def settle(self, name: str, tickets: dict[str, bytes], labelled: bool = True) -> None:
        keep_ms = 0 if labelled else 1000 * contract.DEFAULTED_SECONDS
        settings = contract.PENDING_OVERHEAD_BYTES, limits.SETTLED_IDS, keep_ms, int(labelled)
        await self._link.run_on_model("pending/settle", name, *settings, *chain(*tickets.items()))

    async def overdue(self, name: str, most: int) -> list[str]:
        ids = (
            await self._link.run_on_model(
                "pending/overdue", name, most, contract.PENDING_OVERHEAD_BYTES
            )
        ).value
        return [sample_id.decode() for sample_id in ids]

    async def waiting(self, name: str) -> Waiting:
        ids, least_ms_left, unlabelled = (
            await self._link.run_on_model("pending/waiting", name)
        ).value
        return Waiting(ids, least_ms_left / 1000, unlabelled)
