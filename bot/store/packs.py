"""A task's git pack. A large one is stored in pieces, since each transaction holds up the whole worker."""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bot.store.database import Database
from bot.store.tables import PackPiece, Work

PIECE_BYTES = 2**20
PAUSE_SECONDS = 0.02

Write = Callable[[], AbstractContextManager[Session]]


async def store_pieces(write: Write, task_id: int, pack: bytes) -> str | None:
    """Store a large pack and give its digest, which counts once it is in `Work.pack`. None: it is small."""
    if len(pack) <= PIECE_BYTES:
        return None
    digest = (await asyncio.to_thread(hashlib.sha256, pack)).hexdigest()
    with write() as session:
        own = (PackPiece.task_id == task_id, PackPiece.pack == digest)
        stored = set(session.scalars(select(PackPiece.number).where(*own)))
    for number, start in enumerate(range(0, len(pack), PIECE_BYTES)):
        if number not in stored:
            with write() as session:
                data = pack[start : start + PIECE_BYTES]
                session.add(PackPiece(task_id=task_id, pack=digest, number=number, data=data))
            await asyncio.sleep(PAUSE_SECONDS)
    return digest


async def read_pack(db: Database, task_id: int) -> bytes:
    with db.read() as session:
        work = session.get_one(Work, task_id)
        if not work.pack:
            return work.commits or b""
    pieces: list[bytes] = []
    while True:
        with db.read() as session:
            if not (piece := session.get(PackPiece, (task_id, work.pack, len(pieces)))):
                return b"".join(pieces)
        pieces.append(piece.data)
        await asyncio.sleep(PAUSE_SECONDS)


async def drop_unused_pieces(db: Database, write: Write, task_id: int) -> None:
    """Delete the pieces of packs that a later one has replaced, or that were cut short."""
    unused = select(PackPiece.pack, PackPiece.number).join(Work, Work.task_id == PackPiece.task_id)
    unused = unused.where(PackPiece.task_id == task_id, PackPiece.pack.is_distinct_from(Work.pack))
    with db.read() as session:
        found = session.execute(unused).all()
    for pack, number in found:
        with write() as session:
            session.execute(delete(PackPiece).filter_by(task_id=task_id, pack=pack, number=number))
        await asyncio.sleep(PAUSE_SECONDS)
