#!/bin/sh
# Cargo starts this in place of rustc for the workspace's own crates, so dependencies are not built again.
exec "$@" -C instrument-coverage
