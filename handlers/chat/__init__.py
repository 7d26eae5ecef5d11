"""Messages from people, in Octo or in a terminal."""
