.PHONY: test-browser browser

# To use another build of Chromium or Chrome: make test-browser CHROMIUM=google-chrome
CHROMIUM ?= chromium

# Opens the debug page in a headless browser, on loopback.
test-browser: python browser
	PYHOST_CHROMIUM='$(CHROMIUM)' go test -race -tags browser -count 1 -timeout 2m ./tests/browser

# Installs Debian's Chromium if there is none. conda-forge has no build of it.
browser:
	@command -v '$(CHROMIUM)' >/dev/null || { \
		[ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null || \
			{ echo "$(CHROMIUM) is not on PATH; install it (apt-get install chromium), or set CHROMIUM" >&2; exit 1; }; \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; }
