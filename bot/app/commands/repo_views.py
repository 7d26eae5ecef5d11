"""The operations that the console's pages about repos read through."""

from pydantic import BaseModel, Field

from bot.app.command import Input, command
from bot.app.commands.views import CONSOLE
from bot.app.context import CommandContext, NotFound
from bot.app.views.repos import BacktestPage, RepoRow, backtest_page, repo_rows


class OneBacktest(Input):
    backtest: str = Field(pattern=r"^[0-9a-f]{16}$")


class RepoList(BaseModel):
    repos: list[RepoRow]


@command("read", callers=CONSOLE)
def list_repos(context: CommandContext, given: Input) -> RepoList:
    """List the repos that you can use, each with its environment, its gates and its backtests."""
    return RepoList(repos=repo_rows(context))


@command("read", callers=CONSOLE)
def show_backtest(context: CommandContext, given: OneBacktest) -> BacktestPage:
    """Give a backtest of a repo that you can use, commit by commit."""
    if not (found := backtest_page(context, given.backtest)):
        raise NotFound("repos.no_such_backtest")
    return found
