"""Make the embedded Prefect server wait for its database, where it would answer 503.

Prefect begins a transaction as a reader. If another has written by the time that it wants to
write, SQLite fails it at once, whatever the timeout. Prefect's client then retries; its UI does
not. A transaction that takes the write lock at its start waits instead.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction

# SQLite's waiters poll, so that a newcomer can pass one that has waited long. Here they queue.
_TURN = asyncio.Lock()


class _OneAtATime(AioSqliteConfiguration):
    @asynccontextmanager
    async def begin_transaction(
        self, session: AsyncSession, with_for_update: bool = False
    ) -> AsyncIterator[AsyncSessionTransaction]:
        async with asyncio.timeout(self.timeout):
            await _TURN.acquire()
        try:
            async with super().begin_transaction(session, with_for_update=True) as transaction:
                yield transaction
        finally:
            _TURN.release()


def queue_transactions() -> None:
    config = provide_database_interface().database_config
    if isinstance(config, AioSqliteConfiguration):  # PostgreSQL waits by itself
        set_database_config(_OneAtATime(config.connection_url))
