.PHONY: demo test bench lint python packages

demo: python
	go run ./examples/demo

test: packages
	go test -race ./...

# For example: make bench BENCHFLAGS='-only Ensure -runs 3'
bench: packages
	go run ./bench $(BENCHFLAGS)

# Needs golangci-lint, ruff and mypy; .ci/run installs them.
lint:
	golangci-lint run ./...
	CGO_ENABLED=0 go vet . ./cmd/...
	ruff check .
	ruff format --check .
	mypy

# Installs Python 3.14 into the user's cache, unless a usable one is found.
python:
	go run ./cmd/pyhost setup --if-needed

# Also installs jinja2, numpy and pandas there, for the examples and the tests. No Python is changed.
packages:
	go run ./cmd/pyhost setup --if-needed --examples

include $(wildcard cluster/*.mk tests/*/*.mk)
