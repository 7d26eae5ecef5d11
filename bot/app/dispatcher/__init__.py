"""The dispatcher: a model that reads what people write, and proposes operations with the writer's rights."""
