"""The loop editor: its pages, and the TypeScript that the package build bundles."""
