"""Choosing which guides a prompt holds in full and which it only names, within a size budget."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from bot.environment.guides import Guide, Guides, Skill

# In characters.
MAX_GUIDES = 100_000
MAX_GUIDE = 60_000
MAX_DESCRIPTIONS = 20_000
MAX_DESCRIPTION = 1024
# In entries, for each list of names.
MAX_NAMED = 200


@dataclass
class Selection:
    commit: str
    given: list[Guide] = field(default_factory=list)
    too_long: list[Guide] = field(default_factory=list)  # they apply, but are cut or missing
    elsewhere: list[Guide] = field(default_factory=list)  # for files that aren't touched
    skills: list[Skill] = field(default_factory=list)
    unnamed: int = 0
    guide_length: int = MAX_GUIDE

    def without(self, is_known: Callable[[Guide], bool]) -> "Selection":
        """What a conversation that is under way still lacks."""
        given, too_long = (
            [each for each in part if not is_known(each)] for part in (self.given, self.too_long)
        )
        return Selection(self.commit, given, too_long)


def select(found: Guides, touched: Iterable[str]) -> Selection:
    """The guides for work on these files or folders."""
    paths = [posixpath.normpath(path).lstrip("/") for path in touched]
    chosen, room = Selection(found.commit), MAX_GUIDES
    for guide in found.guides:
        size = min(len(guide.text or ""), MAX_GUIDE)
        if not any(scope.covers(paths) for scope in guide.scopes):
            chosen.elsewhere.append(guide)
            continue
        if fits := 0 < size <= room:
            chosen.given.append(guide)
            room -= size
        if not fits or size < len(guide.text or ""):
            chosen.too_long.append(guide)
    room = MAX_DESCRIPTIONS
    for skill in sorted(found.skills, key=lambda each: not each.scope.covers(paths)):
        description = skill.description[:MAX_DESCRIPTION]
        room -= len(description)
        chosen.skills.append(
            replace(skill, name=skill.name[:100], description=description if room >= 0 else "")
        )
    for named in (chosen.too_long, chosen.elsewhere, chosen.skills):
        chosen.unnamed += len(named[MAX_NAMED:])
        del named[MAX_NAMED:]
    return chosen
