"""How a repo is built and tested: its projects, toolchains, services, set-up and gates."""
