"""Settings with which Go's tests compile its standard library only once, and without optimising it."""

from platformdirs import user_cache_path

QUICK_BUILD = {"GOFLAGS": "'-gcflags=all=-N -l -dwarf=false' -ldflags=-w", "GOGC": "800"}
# Only for a test with no sandbox.
GO_ENV = QUICK_BUILD | {"GOCACHE": str(user_cache_path("go-build"))}
