"""What an MCP client is told about loops."""

INSTRUCTIONS = [
    "Loops are saved graphs of model calls, actions and reviews. loops_library has examples, and "
    "loops_capabilities gives each node's ports and outputs. loops_run answers at once: poll loops_status "
    "until it ends or waits. Only a person can pass a review node, so tell yours when a run waits at one."
]
