"""What the console's pages show, as data. The operations in `commands/views.py` give it out."""
