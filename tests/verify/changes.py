"""Changes for the verifier's tests: a base's files, and edits to them."""

from bot.verify.change import ABSENT, Change, File, Version, role_of
from bot.verify.policy import Policy


def edited(base, *edits):
    """An edit is (path, text), (path, None) to delete, (path, old, new), or (path, "", new) to append."""
    files = {}
    for path, *how in edits:
        text = files.get(path, base.get(path))
        if len(how) == 1:
            files[path] = how[0]
        else:
            assert how[0] in text, how[0]
            files[path] = text.replace(*how) if how[0] else text + how[1]
    return files


def change_of(base, *edits):
    """As if read from git."""

    def version(path, text):
        return Version(path, ABSENT if text is None else "100644 id", text or "")

    files = [
        File(path, role_of(path, Policy(gates=[]), []), version(path, base.get(path)), version(path, text))
        for path, text in edited(base, *edits).items()
    ]
    return Change("base", "head", files)


def outcome(verification):
    """The verdict, and the codes of its reasons and flags."""
    codes = [each.code for each in (*verification.reasons, *verification.flags)]
    return " ".join([verification.verdict, *dict.fromkeys(codes)])


def notes(verification):
    return {note.code: note.subjects for note in verification.notes}
