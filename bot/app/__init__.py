"""What ties the parts together: the operations, the features in use, the workflow and the doctor."""

from bot.app import features

__all__ = ["features"]
