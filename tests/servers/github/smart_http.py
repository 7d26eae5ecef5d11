"""Git's smart HTTP protocol, served by git itself."""

import asyncio
from subprocess import PIPE

from aiohttp import web

from tests.servers.github.repo import BOT_LOGIN, GIT_ENV


async def serve_git(request, repo):
    body = await request.read()  # aiohttp has undone chunking and gzip
    cgi = {
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{request.match_info['service']}",
        "QUERY_STRING": request.query_string,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.content_type,
        "CONTENT_LENGTH": str(len(body)),
        "REMOTE_USER": BOT_LOGIN,
    }
    backend = await asyncio.create_subprocess_exec(
        "git", "http-backend", env=GIT_ENV | cgi, stdin=PIPE, stdout=PIPE
    )
    output, _ = await backend.communicate(body)
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
