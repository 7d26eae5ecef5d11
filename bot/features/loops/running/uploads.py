"""Staging inputs that are too large for one call."""

import json
import time
import uuid
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from bot.config.logs import masked
from bot.domain.chat import bare_uid
from bot.features.loops.bindings import MAX_VALUE, take_inputs
from bot.features.loops.faults import BadValue
from bot.features.loops.graph import Definition
from bot.features.loops.running.inputs import Stage, Start
from bot.features.loops.running.tables import Upload
from bot.runtime.operation import Actor, Receipt, Refusal
from bot.runtime.worker import Worker

MAX_INLINE = 200_000
MAX_UPLOADS = 50
KEPT_SECONDS = 86_400
JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


def upload(worker: Worker, session: Session, actor: Actor, given: Stage) -> Receipt:
    session.execute(delete(Upload).where(Upload.created_at < time.time() - KEPT_SECONDS))
    owner = bare_uid(actor.asker.uid)
    if given.upload:
        row = _find(session, actor, given.upload)
    elif (session.scalar(select(func.count()).where(Upload.owner == owner)) or 0) >= MAX_UPLOADS:
        raise Refusal("too_large", f"You have {MAX_UPLOADS} uploads. Each goes after a day; try again then.")
    else:
        row = Upload(id=uuid.uuid4().hex, owner=owner, content=b"")
    if given.offset not in (None, size := len(row.content)):
        raise Refusal("conflict", f"The upload holds {size} bytes. Go on from there.", {"bytes": size})
    if len(content := row.content + given.text.encode()) > MAX_VALUE:
        raise Refusal("too_large", f"An upload holds at most {MAX_VALUE:,} bytes. Send less.")
    row.content = content
    session.add(row)
    return {"upload": row.id, "bytes": len(content)}


def inputs_for(session: Session, actor: Actor, definition: Definition, given: Start) -> dict[str, Any]:
    if len(json.dumps(given.inputs, ensure_ascii=False)) > MAX_INLINE:
        raise Refusal("too_large", f"Inputs are over {MAX_INLINE:,} characters. Stage them with `upload`.")
    if given.uploads and isinstance(given.inputs, str):
        raise Refusal("invalid", "With uploads, give the other inputs as a JSON object.")
    types, staged = {each.name: each.type for each in definition.inputs}, dict[str, Any]()
    for name, upload_id in given.uploads.items():
        content = _find(session, actor, upload_id).content
        try:
            staged[name] = content.decode() if types[name] == "text" else JSON.validate_json(content)
        except KeyError:
            raise Refusal("invalid", f"There is no input {name}. `read` shows those there are.") from None
        except ValidationError:
            raise Refusal("invalid", f"The upload for {name} is not JSON. Upload it again.") from None
    try:
        values = given.inputs if isinstance(given.inputs, str) else given.inputs | masked(staged)
        return take_inputs(definition.inputs, values)
    except BadValue as error:
        raise Refusal("invalid", error.problem.text(actor.language), {"reason": "bad_input"}) from None


def _find(session: Session, actor: Actor, upload_id: str) -> Upload:
    row = session.get(Upload, upload_id)
    if not row or row.owner != bare_uid(actor.asker.uid):
        raise Refusal("not_found", "You have no such upload. One lasts a day; upload it again.")
    return row
