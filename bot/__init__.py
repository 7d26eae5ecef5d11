"""What octo-code does, apart from how a request comes in."""
