"""A small Maven and Gradle project, and the settings with which it builds offline."""

import os
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools/jvm"
FOLDER = Path(__file__).with_name("jvm_sample")
SAMPLE = {
    str(path.relative_to(FOLDER)): path.read_text() for path in sorted(FOLDER.rglob("*")) if path.is_file()
}
CART, CART_TEST = "cart/src/main/java/shop/Cart.java", "cart/src/test/java/shop/CartTest.java"
TAX, TAX_TEST = "tax/src/main/kotlin/Tax.kt", "tax/src/test/kotlin/Tests.kt"


def jvm_env():
    if not (TOOLS / "installed").exists():
        pytest.skip("Maven and Gradle are missing; run `make .tools/jvm/installed`")
    return {
        "PATH": f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "JAVA_HOME": str(TOOLS / "lib/jvm"),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts sooner
        "MAVEN_ARGS": f"-B -o -Dmaven.repo.local={TOOLS / 'repository'}",
        "SAMPLE_REPOSITORY": str(TOOLS / "repository"),
    }
