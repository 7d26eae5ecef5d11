"""The parts of Maven's and Gradle's files that decide which tests run, and whether a failure counts."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

FILES = [
    "**/{pom.xml,testng*.xml,*.gradle,*.gradle.kts,gradle.properties,junit-platform.properties}",
    "**/.mvn/{maven,jvm}.config",
]
TEST_PLUGINS = {"maven-surefire-plugin", "maven-failsafe-plugin"}
PLUGIN_CHOICES = re.compile(r"skip|(?:ex|in)clude|groups|test$|testFailureIgnore|suiteXml|rerun|phase|goal$")
ANYWHERE = re.compile(
    r"skip(?:Tests|ITs|UTs|Exec)|maven\.test\.|testFailureIgnore|(?:surefire|failsafe)\.(?:skip|[ei]\w+ludes|rerun)"
    r"|test(?:SourceDirectory|Exclude|Include)|excludedGroups"
)
OPTIONS = re.compile(
    rf"{ANYWHERE.pattern}|-D(?:it\.)?(?:test|groups)=|--fail-never|-fn\b|-pl\b|--projects|--non-recursive"
    r"|junit\.platform\.execution\.dryRun|extensions\.autodetection"
)
GRADLE_CHOICES = re.compile(
    r"\b(?:(?:set)?(?:[eE]x|[iI]n)clude\w*|(?:is|set)?[eE]nabled|onlyIf|(?:set)?[iI]gnoreFailures|maxRetries|dryRun"
    r"|(?:set)?[sS]rcDirs)\b"
)
GRADLE_TESTS = re.compile(r"(?:\b[tT]est|[a-z]Test|\bcheck)\b")
GRADLE_PARTS = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^"'/{};\n]+|(?s:.)""")


def choices_of_tests(path: str, text: str) -> list[str]:
    """Extract what decides which tests run, leaving out versions, dependencies, memory and the like."""
    if path.endswith((".gradle", ".kts")):
        return sorted(_gradle(text))
    if not path.endswith(".xml"):
        return [line.strip() for line in text.splitlines() if OPTIONS.search(line) and line[0] != "#"]
    try:
        return sorted(_xml(ElementTree.fromstring(text.encode(errors="replace"))))
    except (ElementTree.ParseError, LookupError, ValueError):
        return []


def _xml(root: ElementTree.Element) -> Iterator[str]:
    stack = [(root, "", False)]
    while stack:
        element, parent, in_plugin = stack.pop()
        tag = element.tag.rpartition("}")[2]
        in_plugin |= tag == "plugin" and element.findtext("{*}artifactId", "").strip() in TEST_PLUGINS
        chooses = (
            ANYWHERE.match(tag)
            or (in_plugin and PLUGIN_CHOICES.match(tag))
            or (parent == "properties" and tag in ("test", "it.test", "groups"))
            or (root.tag == "suite" and tag in ("exclude", "include"))  # TestNG
        )
        if chooses:
            yield " ".join([tag, *element.attrib.values(), *" ".join(element.itertext()).split()])
        else:
            stack += [(child, tag, in_plugin) for child in element]


def _gradle(text: str) -> Iterator[str]:
    """Each statement that filters or disables, in a block about tests or on a test task."""
    blocks = [(False, False)]  # for each open one: whether it is about tests, and whether all of it chooses
    parts: list[str] = []
    for part in [*GRADLE_PARTS.findall(text), "\n"]:
        if part not in ("{", "}", ";", "\n"):
            parts += [] if part.startswith(("//", "/*")) else [part]
            continue
        statement, parts = " ".join("".join(parts).split()), []
        about_tests = blocks[-1][0] or bool(GRADLE_TESTS.search(statement))
        # What a dependency excludes is other libraries, and what the settings include is modules.
        other = re.search(r"\b(?:group|module)\s*[:=]|^include\b", statement) and not (
            blocks[-1][0] and statement.startswith("include")
        )
        chooses = blocks[-1][1] or bool(about_tests and not other and GRADLE_CHOICES.search(statement))
        if statement and (chooses or "excludedTaskNames" in statement):
            yield statement
        if part == "{":
            blocks.append((about_tests, chooses))
        elif part == "}" and blocks[1:]:
            blocks.pop()
