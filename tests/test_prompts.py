import re
from pathlib import Path

import jinja2
import jinja2.meta
import pytest

import prompts

TOPICS = [path.stem for path in (prompts.FOLDER / "chat").glob("*.toml")]
SOURCE = "".join(path.read_text() for name in ("bot", "handlers") for path in Path(name).rglob("*.py"))


@pytest.mark.parametrize("topic", TOPICS)
def test_both_languages_tell_the_same_facts(topic):
    for name, texts in prompts.catalogue(topic).items():
        english, chinese = (
            jinja2.meta.find_undeclared_variables(prompts._jinja.parse(texts[language]))
            for language in ("en", "zh")
        )
        assert english - {"en"} == chinese - {"zh"}, name


def test_every_problem_that_the_code_raises_has_a_text():
    raised = set(re.findall(r'(?:Stop\(|Caution\(|Problem\(code=|\.remark\()\s*"(\w+)"', SOURCE))
    assert len(raised) > 30 and raised <= set(prompts.catalogue("problems"))


def test_a_programs_output_cannot_leave_its_code_block():
    text = prompts.say("problems.engine_failed", "en", detail="a\n```\n@everyone")
    assert text.endswith("```\na\n'''\n@everyone\n```")
