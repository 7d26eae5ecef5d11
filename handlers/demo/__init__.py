"""`octo-code demo`: the real bot, engine, git and gates on a sample repo. Only the model is scripted."""
