"""The operator's config file, and the secrets that come from the environment."""

from bot.config.load import ConfigError, data_dir, find_config, is_ours, load_config, tools_dir
from bot.config.model import Access, Config, Limits, Registry, Repo, SandboxConfig, Service
from bot.config.secrets import Secrets

__all__ = [
    "Access",
    "Config",
    "ConfigError",
    "Limits",
    "Registry",
    "Repo",
    "SandboxConfig",
    "Secrets",
    "Service",
    "data_dir",
    "find_config",
    "is_ours",
    "load_config",
    "tools_dir",
]
