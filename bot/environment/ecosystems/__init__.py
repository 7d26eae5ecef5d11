"""One module for each ecosystem: its marker files, toolchain, set-up and usual gates."""

from bot.environment.ecosystems.ecosystem import Ecosystem
from bot.environment.ecosystems.go import Go
from bot.environment.ecosystems.gradle import Gradle
from bot.environment.ecosystems.maven import Maven
from bot.environment.ecosystems.node import Node
from bot.environment.ecosystems.python import Python
from bot.environment.ecosystems.rust import Rust

__all__ = ["ECOSYSTEMS", "Ecosystem"]

# Where several share a folder, a command such as `make test` goes to the first.
ECOSYSTEMS: list[type[Ecosystem]] = [Go, Rust, Maven, Gradle, Python, Node]
