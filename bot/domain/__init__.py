"""The product's own types and rules. Nothing here does any I/O."""
