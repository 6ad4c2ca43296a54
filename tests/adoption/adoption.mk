.PHONY: test-adoption cross

# Installs and uses pyhost outside the checkout: by the README's steps, through a git URL, and from the archives.
test-adoption: python
	go test -race -tags adoption -count 1 -timeout 15m ./tests/adoption

ZIG_VERSION := 0.15
ZIG_HOME := $(CACHE)/zig-$(ZIG_VERSION)
PLATFORMS ?= darwin/arm64 darwin/amd64 linux/arm64

# Compiles and links the command for platforms that it cannot run, into dist/cross.
cross: $(ZIG_HOME)/bin/zig
	PATH='$(ZIG_HOME)/bin':"$$PATH" tests/adoption/cross.sh $(PLATFORMS)

$(ZIG_HOME)/bin/zig:
	$(call conda-install,$(ZIG_HOME),zig=$(ZIG_VERSION))
