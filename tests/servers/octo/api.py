"""The bot routes. Each takes the server and the request's fields, and returns the answer's JSON."""

import base64
import json
import uuid
from urllib.parse import quote

from aiohttp import web

from tests.servers.octo import cards
from tests.servers.octo.chat import DM, GROUP, THREAD, bare

OK = {"status": 200}
# The real status of each code, and the text that old servers give in its place.
REFUSALS = {
    "auth_failed": (401, "无效的bot token"),
    "request_invalid": (400, "数据格式有误"),
    "not_group_member": (403, "bot is not a member of this group"),
    "group_not_found": (404, "bot is not a member of this group"),
    "not_friend": (403, "bot is not a friend of this user"),
    "message_edit_forbidden": (403, "只能编辑自己发送的消息"),
    "message_not_found": (404, "消息不存在"),
    "card_invalid": (400, "数据格式有误"),
    "card_disabled": (400, "数据格式有误"),
    "file_type_unsupported": (400, "不支持的文件类型"),
    "thread_not_found": (404, "thread not found"),
    "upload_failed": (500, "上传文件失败"),
    "auth_check_failed": (500, "认证失败"),
    "im_token_failed": (500, "获取IM Token失败"),
    "user_not_found": (404, "用户不存在"),
}


class Refusal(Exception):
    def __init__(self, code):
        self.code = code


def field(fields, name, kind, *, default=None):
    """Bind as Go does: the wrong JSON type fails, and so does an empty required field."""
    value = fields.get(name, default)
    if type(value) is not kind or (default is None and not value) or (kind is int and value >= 2**63):
        raise Refusal("request_invalid")
    return value


def joined_group(octo, group):
    if group not in octo.groups:
        raise Refusal("group_not_found")
    if octo.bot_uid not in octo.groups[group]:
        raise Refusal("not_group_member")
    return group


def open_channel(octo, fields):
    channel, kind = field(fields, "channel_id", str), field(fields, "channel_type", int)
    if kind == DM:
        if bare(channel) not in octo.friends:
            raise Refusal("not_friend")
    elif kind == GROUP:
        joined_group(octo, channel)
    elif kind == THREAD and "____" in channel:
        joined_group(octo, channel.partition("____")[0])
    else:
        raise Refusal("request_invalid")
    return channel, kind


def register(octo, fields):
    return {
        "robot_id": octo.bot_uid,
        "name": octo.bot_name,
        "im_token": octo.token,
        "api_url": octo.url,
        "owner_uid": octo.owner,
        "owner_channel_id": octo.owner,
    }


def events(octo, fields):
    if not fields:
        raise Refusal("request_invalid")
    cursor, limit = field(fields, "event_id", int, default=0), field(fields, "limit", int, default=0)
    results = [event for event in octo.queue if event["event_id"] > cursor]
    return {"status": 1, "results": results[: min(limit, 100) if limit > 0 else 20] or None}


def ack(octo, fields):
    octo.queue[:] = [event for event in octo.queue if str(event["event_id"]) != fields["event"]]
    return OK


def heartbeat(octo, fields):
    return OK


def set_commands(octo, fields):
    octo.commands = field(fields, "commands", list, default=[])
    return OK


def card_profile(octo, fields):
    if octo.mode == "old":
        raise web.HTTPNotFound
    config = {"card_enabled": True, "display_enabled": True, "interaction_enabled": True}
    return {
        "enabled": octo.cards,
        "card_version": "1.5",
        "profiles": ["octo/v1", "octo/v2"],
        "config": config,
    }


def check_card(octo, payload):
    """Old servers take any payload."""
    if payload.get("type") == 17 and octo.mode == "new":
        if not octo.cards:
            raise Refusal("card_disabled")
        if not cards.is_valid(payload):
            raise Refusal("card_invalid")


def upload(octo, fields):
    file = field(fields, "file", web.FileField)
    with file.file as stream:
        content = stream.read()
    if octo.storage_down:
        raise Refusal("upload_failed")
    if not file.filename.endswith((".txt", ".md", ".json", ".zip", ".png", ".jpg", ".pdf")):
        raise Refusal("file_type_unsupported")
    return {"url": octo.add_file(file.filename, content), "name": file.filename, "size": len(content)}


def download(octo, fields):
    raise web.HTTPFound(f"{octo.storage_url}/file/preview/{quote(fields['path'])}")


def send_message(octo, fields):
    check_card(octo, field(fields, "payload", dict))
    payload = json.dumps(field(fields, "payload", dict))
    # Numbers in a payload pass through float64.
    rounded = json.loads(payload, parse_int=lambda digits: int(float(digits)))
    message_id = octo.post_as_bot(*open_channel(octo, fields), rounded)
    return {"message_id": message_id, "client_msg_no": uuid.uuid4().hex, "message_seq": 0}


def edit(octo, fields):
    message_id, content = field(fields, "message_id", str), field(fields, "content_edit", str)
    channel, _ = open_channel(octo, fields)
    if not any(str(message["message_id"]) == message_id for message in octo.history[bare(channel)]):
        raise Refusal("message_not_found")
    sent = next((message for message in octo.sent if message.id == message_id), None)
    if sent is None:
        raise Refusal("message_edit_forbidden")
    try:
        payload = json.loads(content)
        text = cards.text_of(payload)
    except (ValueError, KeyError, AttributeError):
        # Accepted, but no client shows it.
        return OK
    if (payload.get("type") == 17) != (sent.payload.get("type") == 17):
        raise Refusal("card_invalid")
    check_card(octo, payload)
    sent.actions = payload.get("card", {}).get("actions", [])
    if text != sent.text:
        sent.versions.append(text)
    return OK


def sync(octo, fields):
    channel, kind = open_channel(octo, fields)
    start, end, limit, upwards = (
        field(fields, name, int, default=0)
        for name in ("start_message_seq", "end_message_seq", "limit", "pull_mode")
    )
    limit = min(limit, 200) if limit > 0 else 50
    stored = octo.history[bare(channel)]
    if not start and not end:
        page = stored[-limit:]
    elif upwards:
        page = [m for m in stored if start <= m["message_seq"] < (end or len(stored) + 1)][:limit]
    else:
        page = [m for m in stored if end < m["message_seq"] <= start][-limit:]
    messages = [
        message
        | {
            "message_idstr": str(message["message_id"]),
            "channel_id": channel,
            "channel_type": kind,
            "payload": base64.b64encode(json.dumps(message["payload"]).encode()).decode(),
        }
        for message in page
    ]
    return {"start_message_seq": start, "end_message_seq": end, "pull_mode": 0, "messages": messages or None}


def describe(thread):
    return {
        "short_id": thread.channel_id.partition("____")[2],
        "group_no": thread.group,
        "channel_id": thread.channel_id,
        "channel_type": THREAD,
        "name": thread.name,
        "status": thread.status,
    }


def create_thread(octo, fields):
    group, name = joined_group(octo, fields["group"]), field(fields, "name", str)
    source = field(fields, "source_message_id", int, default=0)
    if len(name) > 100:
        raise Refusal("request_invalid")
    octo.add_thread(name, group=group, source_message_id=source or None)
    return describe(octo.threads[-1])


def list_threads(octo, fields):
    group = joined_group(octo, fields["group"])
    threads = [describe(thread) for thread in octo.threads if thread.group == group]
    if "page_index" not in fields and "page_size" not in fields:
        return threads[:100] or None
    index, size = max(int(fields.get("page_index", 1)), 1), min(int(fields.get("page_size", 100)), 100)
    return {"count": len(threads), "list": threads[(index - 1) * size : index * size] or None}


def get_thread(octo, fields):
    channel = f"{joined_group(octo, fields['group'])}____{fields['thread']}"
    for thread in octo.threads:
        if thread.channel_id == channel:
            return describe(thread)
    raise Refusal("thread_not_found")


def members(octo, fields):
    return [
        {
            "uid": uid,
            "name": octo.names[uid],
            "role": int(uid == octo.owner),
            "robot": int(uid.endswith("_bot")),
        }
        for uid in octo.groups[joined_group(octo, fields["group"])]
    ]


def user_info(octo, fields):
    uid = field(fields, "uid", str)
    if uid not in octo.names:
        raise Refusal("user_not_found")
    return {"uid": uid, "name": octo.names[uid], "avatar": ""}


# By the name that `fail` and `calls` use.
ROUTES = {
    "register": ("POST", "register", register),
    "events": ("POST", "events", events),
    "ack": ("POST", "events/{event}/ack", ack),
    "heartbeat": ("POST", "heartbeat", heartbeat),
    "setCommands": ("POST", "setCommands", set_commands),
    "sendMessage": ("POST", "sendMessage", send_message),
    "edit": ("POST", "message/edit", edit),
    "sync": ("POST", "messages/sync", sync),
    "createThread": ("POST", "groups/{group}/threads", create_thread),
    "listThreads": ("GET", "groups/{group}/threads", list_threads),
    "getThread": ("GET", "groups/{group}/threads/{thread}", get_thread),
    "members": ("GET", "groups/{group}/members", members),
    "cardProfile": ("GET", "card/profile", card_profile),
    "upload": ("POST", "file/upload", upload),
    "download": ("GET", "file/download/{path:.+}", download),
    "userInfo": ("GET", "user/info", user_info),
}
