"""Where a search is kept: an SQLite file or a PostgreSQL server, with locks that end with their process.

A server's URL goes to the driver alone. No part of it is ever shown, and nor are the driver's messages:
a password with an unescaped `@` or `/` would be quoted there as a host or a database.
"""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy import QueuePool
from sqlalchemy.exc import SQLAlchemyError

from seqkit.errors import UserError

OPTION = "--storage"
SQLITE = "sqlite:///"
POSTGRESQL = re.compile(r"postgres(ql)?(\+psycopg2?)?://")
DATABASE_ERRORS = (SQLAlchemyError, StorageInternalError)
# The server drops a machine that has been silent for a minute, and so frees its locks.
KEEPALIVES = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
BAD_URL = (
    "expected postgresql://USER@HOST:PORT/DATABASE or sqlite:///FILE, but this URL cannot be read. "
    "Give a password in PGPASSWORD, or percent-encode it (@ is %40, / is %2F, % is %25)."
)
SERVER_ERRORS = {  # by words in the driver's message
    "authentication failed": "the server refused the user or the password. Check both, and PGPASSWORD.",
    "no password supplied": "the server asks for a password. Set PGPASSWORD.",
    "does not exist": "the server has no such database or user. Check the URL, or create them.",
    "pg_hba.conf": "the server's pg_hba.conf does not let this user in from this machine. Add a line there.",
    "permission denied": "this user may not create or change tables in the database. Grant that.",
}
UNREACHABLE = "cannot connect to the server. Check the URL's host, port and options, and that it is running."


@dataclass(frozen=True)
class Storage:
    name: str  # safe to show
    dialect: str
    connect: Callable[[], Any]
    hold_lock: Callable[[str], AbstractContextManager[object]]  # waits for a lock, and holds it
    is_held: Callable[[str], bool]  # by another process

    def exclusive(self) -> AbstractContextManager[object]:
        """Holds the lock by which workers change a study one at a time."""
        return self.hold_lock("turn")

    @cached_property
    def database(self) -> RDBStorage:
        engine = {"creator": self.connect, "poolclass": QueuePool, "pool_pre_ping": True}
        with self.exclusive():  # the first to come makes the tables
            return RDBStorage(f"{self.dialect}://", engine)


def open_storage(url: str | None, default: Path) -> AbstractContextManager[Storage]:
    if url is None:
        return _sqlite_storage(default)
    if url.startswith(SQLITE) and url != SQLITE and not re.search("[?@]", url):
        return _sqlite_storage(Path(url.removeprefix(SQLITE)))
    if scheme := POSTGRESQL.match(url):
        return _postgresql_storage("postgresql://" + url[scheme.end() :])
    raise UserError(BAD_URL, OPTION)


@contextmanager
def _sqlite_storage(path: Path) -> Iterator[Storage]:
    locks = path.with_name(f".{path.name}.locks")

    def is_held(name: str) -> bool:
        try:
            with FileLock(locks / name, timeout=0):
                return False
        except Timeout:
            return True

    def refusal(reason: object) -> UserError:
        advice = f"Move it away, or choose another file with {OPTION} {SQLITE}FILE."
        return UserError(f"a search cannot be kept here ({reason}). {advice}", str(path))

    try:
        locks.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise refusal(error.strerror) from None
    storage = Storage(
        str(path),
        "sqlite",
        lambda: sqlite3.connect(path, timeout=60),
        lambda name: FileLock(locks / name),
        is_held,
    )
    try:
        with ExitStack() as stack:
            stack.callback(storage.database.engine.dispose)
            yield storage
    except DATABASE_ERRORS as error:
        raise refusal(getattr(error, "orig", None) or error.__cause__ or error) from None


@contextmanager
def _postgresql_storage(url: str) -> Iterator[Storage]:
    import psycopg

    @contextmanager
    def hold_lock(name: str) -> Iterator[None]:
        session.execute("SELECT pg_advisory_lock(%s)", [_lock_number(name)])
        try:
            yield
        finally:
            session.execute("SELECT pg_advisory_unlock(%s)", [_lock_number(name)])

    def is_held(name: str) -> bool:
        query = "SELECT pg_try_advisory_xact_lock(%s)"  # which is released at once
        return not session.execute(query, [_lock_number(name)]).fetchall()[0][0]

    def connect() -> psycopg.Connection[Any]:
        """Closed here, since Optuna leaves its pool open if it cannot make its tables."""
        return stack.enter_context(closing(psycopg.connect(**options)))

    options, began = _parse_url(url), False
    storage = Storage("PostgreSQL", "postgresql+psycopg", connect, hold_lock, is_held)
    try:
        with ExitStack() as stack:
            session = connect()
            session.autocommit = True
            session.execute(KEEPALIVES)
            stack.callback(storage.database.engine.dispose)
            began = True
            yield storage
    except (psycopg.Error, *DATABASE_ERRORS) as error:
        if began:
            problem = "the PostgreSQL server was lost, or refused a change. Run the same command to go on."
            raise ConnectionError(problem) from None
        known = (problem for words, problem in SERVER_ERRORS.items() if words in str(error))
        raise UserError(next(known, UNREACHABLE), OPTION) from None


def _parse_url(url: str) -> dict[str, Any]:
    import psycopg.conninfo

    try:
        options: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise UserError(BAD_URL, OPTION) from None
    # A password that was cut in the wrong place must not be looked up as a host.
    host, port, database, user = (options.get(name, "") for name in ("host", "port", "dbname", "user"))
    if "@" in host + database or "?" in user or re.search(r"[^\d,]", port):
        raise UserError(BAD_URL, OPTION)
    return {"connect_timeout": 10} | options


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"seqkit {name}".encode()).digest()[:8], signed=True)
