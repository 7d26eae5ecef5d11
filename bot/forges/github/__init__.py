"""GitHub: github.com, ghe.com and Enterprise Server."""
