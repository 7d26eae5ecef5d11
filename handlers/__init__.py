"""Every way in: read the input, call the bot, render the answer."""
