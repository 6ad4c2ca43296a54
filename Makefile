.PHONY: demo test test-free-threaded bench lint python packages

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pyhost

# $(call conda-install,PREFIX,PACKAGES)
conda-install = conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
	{ echo "installing $(2) needs micromamba, mamba or conda on PATH" >&2; exit 1; }; \
	"$$conda" create --yes --quiet --prefix '$(1)' --override-channels --channel conda-forge $(2)

demo: python
	go run ./examples/demo

# By default each process under the race detector takes a second to exit, and the tests start hundreds.
# No result is cached, since go test does not see which Python a TestMain finds.
test: packages
	GORACE=atexit_sleep_ms=0 go test -race -count 1 ./...

FREE_THREADED := $(CACHE)/python3.14t

# The same tests, on the build without the GIL.
test-free-threaded: $(FREE_THREADED)/bin/python3.14t
	PYHOST_PYTHON='$(FREE_THREADED)' $(MAKE) test

$(FREE_THREADED)/bin/python3.14t:
	$(call conda-install,$(FREE_THREADED),python-freethreading=3.14)

# For example: make bench BENCHFLAGS='-only Ensure -runs 3'
bench: packages
	go run ./bench $(BENCHFLAGS)

# Needs golangci-lint, ruff and mypy; .ci/run installs them.
lint:
	golangci-lint run ./...
	CGO_ENABLED=0 go vet . ./cmd/...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet . ./cmd/...
	ruff check .
	ruff format --check .
	mypy

# Installs Python 3.14 into the user's cache, unless a usable one is found.
python:
	go run ./cmd/pyhost setup --if-needed

# Also installs jinja2, numpy and pandas there, for the examples and the tests. No Python is changed.
packages:
	go run ./cmd/pyhost setup --if-needed --examples

include dist.mk $(wildcard cluster/*.mk tests/*/*.mk)
