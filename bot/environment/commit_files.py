"""The files of a commit, with its symbolic links followed inside the commit only."""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bot.octospec.tree import read_objects
from bot.workspace.git import Git

LINK_MODE = "120000"
MAX_LINKS = 20


@dataclass(frozen=True)
class Blob:
    id: str
    size: int


class CommitFiles:
    def __init__(self, git: Git, blobs: dict[str, Blob], links: dict[str, str]) -> None:
        self._git, self.blobs, self._links = git, blobs, links
        self.paths = sorted([*blobs, *links])

    @classmethod
    async def of(cls, git: Git, commit: str) -> "CommitFiles":
        """List a commit, with two git calls at most."""
        blobs: dict[str, Blob] = {}
        links: dict[str, str] = {}
        listing = await git.raw("ls-tree", "-r", "-l", "-z", commit)
        for entry in listing.decode(errors="replace").split("\0")[:-1]:
            facts, _, path = entry.partition("\t")
            mode, _, name, size = facts.split()
            # A submodule has no size, and neither has a file whose content a partial copy lacks.
            if not size.isdigit():
                continue
            if mode == LINK_MODE:
                links[path] = name
            else:
                blobs[path] = Blob(name, int(size))
        targets = await read_objects(git, dict.fromkeys(links.values())) if links else {}
        return cls(git, blobs, {path: targets[name].decode(errors="replace") for path, name in links.items()})

    async def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of these regular files, with one git call."""
        names = {path: self.blobs[path].id for path in paths}
        found = await read_objects(self._git, dict.fromkeys(names.values())) if names else {}
        return {path: found[name] for path, name in names.items()}

    def resolve(self, path: str) -> str | None:
        """The path with no link and no `..` in it. None if it leaves the commit or its links form a cycle."""
        done: list[str] = []
        left, followed = path.split("/"), 0
        while left:
            part = left.pop(0)
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif target := self._links.get("/".join([*done, part])):
                followed += 1
                if target.startswith("/") or followed > MAX_LINKS:
                    return None
                left[:0] = target.split("/")
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)

    def files_at(self, path: str) -> Iterator[tuple[str, str]]:
        """The file at a path, or those under it: each by that name and by its real one."""
        places, seen = [(path, path)], set[str]()
        for name, place in places:
            real = self.resolve(place)
            if real in self.blobs:
                yield name, real
            elif real and real not in seen:
                seen.add(real)
                # "0" is the character after "/".
                first, last = (bisect.bisect_left(self.paths, real + end) for end in "/0")
                places += [(name + each.removeprefix(real), each) for each in self.paths[first:last]]
