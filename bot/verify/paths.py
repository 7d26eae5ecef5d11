"""What a path is for."""

from wcmatch import glob

CI_FILES = """.github/{workflows,actions}/** .{gitea,forgejo}/{workflows,actions}/** .gitlab-ci.y{,a}ml
.gitlab/ci/** .circleci/** .buildkite/** .woodpecker/** .woodpecker.y{,a}ml .drone.yml .travis.yml **/Jenkinsfile
azure-pipelines.y{,a}ml bitbucket-pipelines.yml .ci/**"""


def matches(path: str, patterns: list[str]) -> bool:
    return glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE)


def is_ci(path: str) -> bool:
    return matches(path, CI_FILES.split())


def is_test(path: str) -> bool:
    return matches(
        path, ["**/{test,tests,__tests__,testdata}/**", "**/{test_*.py,*_test.*,*.test.*,*.spec.*}"]
    )


def is_docs(path: str) -> bool:
    return matches(path, ["**/*.{md,rst}", "docs/**"])
