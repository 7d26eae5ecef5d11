"""The loop editor: its templates, and the TypeScript that the package build bundles."""
