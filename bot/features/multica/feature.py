"""What multica adds to the bot."""

from bot.features.multica.recall import keep_recalling
from bot.features.multica.tracking import keep_mirrors_current
from bot.runtime.feature import Feature

FEATURE = Feature(upkeep=(keep_recalling, keep_mirrors_current))
