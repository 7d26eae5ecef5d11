"""The pages about repos and their backtests."""

from aiohttp import web

from bot.app.commands.repo_views import RepoList
from bot.app.views.repos import BacktestPage
from handlers.console.operations import read
from handlers.console.session import page


async def show(request: web.Request) -> web.Response:
    return page(request, "repos.html", repos=read(request, RepoList, "list_repos").repos)


async def backtest(request: web.Request) -> web.Response:
    found = read(request, BacktestPage, "show_backtest", backtest=request.match_info["backtest"])
    return page(request, "backtest.html", backtest=found)
