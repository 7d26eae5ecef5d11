"""The durable workflows. They alone know the order of things."""
