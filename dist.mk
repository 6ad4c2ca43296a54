.PHONY: dist

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
dist: SOURCE = pyhost-$(VERSION)
dist: BINARY = $(SOURCE)-$(shell go env GOOS)-$(shell go env GOARCH)

# Writes the command for this platform, the source, and their checksums. Outside git, every file counts as source.
dist:
	rm -rf dist && mkdir -p dist/$(SOURCE) dist/$(BINARY)
	go build -trimpath -ldflags=-w -o dist/$(BINARY) ./cmd/pyhost && cp LICENSE README.md dist/$(BINARY)
	if [ -e .git ]; then git ls-files -z; else find . -path ./dist -prune -o -type f -print0; fi | tar -cf - --null -T - | tar -xf - -C dist/$(SOURCE)
	cd dist && for name in $(SOURCE) $(BINARY); do tar -czf $$name.tar.gz $$name && rm -r $$name || exit; done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz >SHA256SUMS
