"""What a path is for."""

import functools

from wcmatch import glob

from bot.verify.languages.jvm import layout

CI_FILES = """.github/{workflows,actions}/** .{gitea,forgejo}/{workflows,actions}/** .gitlab-ci.y{,a}ml
.gitlab/ci/** .circleci/** .buildkite/** .woodpecker/** .woodpecker.y{,a}ml .drone.yml .travis.yml
**/Jenkinsfile azure-pipelines.y{,a}ml bitbucket-pipelines.yml .ci/** .octo-code.yaml"""
TESTS = """**/{test,tests,Tests,e2e,testdata,test_data,test-data,testutil,testutils}/**
**/__{tests,mocks,snapshots,fixtures}__/** spec/** **/{conftest,test,tests,test_*}.py
**/{test,tests,*_tests}.rs **/*[._]test.* **/*.{spec,test-d,e2e-spec}.{,c,m}[jt]s{,x}
**/{test,tests,test-*,*-test}.{,c,m}[jt]s **/*_spec.rb **/{test,tests,test[_-]*}.sh
**/*.{snap,golden,ambr,bats} **/*Test{,s}.{java,kt,cs,php,swift}
**/{setupTests,jest.setup,vitest.setup,test.setup}.*"""
CODE = """**/*.{py,pyi,pyx,go,rs,js,jsx,cjs,mjs,ts,tsx,cts,mts,vue,svelte,astro}
**/*.{java,kt,scala,rb,php,cs,swift,dart}
**/*.{c,h,cc,cpp,hpp,m,mm,s,zig,ex,exs,erl,hs,lua,pl,r,sh,bash,bats,sql,proto,graphql,css,scss,less}
**/*.{html,j2,jinja,tmpl,gotmpl,hbs,ejs}"""
# Prose in the usual places. Elsewhere it may be a prompt or a template that the product loads.
MANUALS = """*.{md,mdx,rst,adoc} {doc,docs,changelog.d,.changeset,.github}/**/*.{md,mdx,rst,adoc,txt}
**/{README,CHANGELOG,CHANGES,HISTORY,NEWS,LICENSE,NOTICE,AUTHORS,CONTRIBUTING}{,[._-]*}"""
DOCS = """**/*.{md,mdx,markdown,rst,adoc} **/{doc,docs}/** **/*.{example,sample} man/** changelog.d/**
mkdocs.yml"""
# Code that builds or looks after the product without being part of it.
TOOLING = """{scripts,script,tools,hack,.*}/** **/*.config.* **/.*rc.* **/{setup,noxfile,fabfile}.py *.sh"""
LOCK_FILES = "**/*.{lock,lockb,sum} **/*-lock.{json,yaml} **/npm-shrinkwrap.json"


def matches(path: str, patterns: list[str]) -> bool:
    return _compiled(*patterns).match(path)


@functools.lru_cache
def _compiled(*patterns: str) -> "glob.WcMatcher[str]":
    return glob.compile(patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE)


def is_ci(path: str) -> bool:
    return matches(path, CI_FILES.split())


def is_test(path: str) -> bool:
    """Whether the path is a test, or what only tests use: helpers, fixtures, snapshots."""
    if matches(path, layout.PRODUCT):
        return False
    # A product may have a package of one of these names.
    data = matches(path, ["**/{fixtures,golden,snapshots}/**"]) and not is_code(path)
    return (data or matches(path, [*TESTS.split(), *layout.TESTS])) and not is_ci(path)


def is_code(path: str) -> bool:
    return matches(path, CODE.split())


def is_manual(path: str) -> bool:
    return matches(path, MANUALS.split()) and not is_code(path)


def is_docs(path: str) -> bool:
    if is_code(path):
        return matches(path, ["{doc,docs}/**"])
    return is_manual(path) or matches(path, DOCS.split())


def is_tooling(path: str) -> bool:
    return matches(path, TOOLING.split())


def is_lock_file(path: str) -> bool:
    return matches(path, LOCK_FILES.split())


def is_octospec(path: str) -> bool:
    return path.startswith(".octospec/")
