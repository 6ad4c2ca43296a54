.PHONY: soak

SOAK ?= 10m
soak-test = go test -count 1 -timeout 0 -v ./tests/soak

# Mixed load, then the same under cgo's and Python's memory checks, then many interpreters. Linux only.
soak: python
	$(soak-test) -run MixedLoad -soak.for $(SOAK)
	GOEXPERIMENT=cgocheck2 PYTHONMALLOC=debug $(soak-test) -run MixedLoad -soak.for $(SOAK)
	$(soak-test) -run Cycles -soak.cycles 2000
	$(soak-test) -run AtOnce -soak.interpreters 500
