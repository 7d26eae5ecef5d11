"""Signed events that other systems post to the bot."""

from aiohttp import web


def refuse(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)
