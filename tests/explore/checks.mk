.PHONY: explore replay mutants fuzz

PROGRAMS ?= 5000
# 0 draws a new seed.
SEED ?= 0

# Explores for longer than `make test` does. A failure names its seed.
explore:
	go test -race -v -count=1 -timeout 0 ./tests/explore -rapid.checks=$(PROGRAMS) -rapid.seed=$(SEED)

# For example: make replay SEED=12881. The seed fixes the program but not Go's scheduler, hence the repeats.
replay:
	go test -race -v -count=1 ./tests/explore -rapid.checks=1 -rapid.seed=$(SEED) -explore.repeat=200

# Breaks one invariant at a time, and fails unless the exploration notices.
mutants:
	go test -v -count=1 -timeout 0 -tags mutants ./tests/explore/mutants

FUZZTIME ?= 1m
FUZZED = ./preconfig ./internal/codec ./internal/wire ./cmd/pyhost

# Coverage-guided runs, one target at a time. `make test` has the short, seeded ones.
fuzz:
	for package in $(FUZZED); do \
		targets=$$(go test -list '^Fuzz' $$package) || exit; \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $(FUZZFLAGS) || exit; \
		done; \
	done
