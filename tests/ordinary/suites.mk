.PHONY: suites

# Runs the tests of real packages under python and in each placement, and compares the outcomes.
# For example: make suites SUITE=tornado
suites: python
	go test -tags suites -count=1 -timeout 60m -v -run 'TestSuites/($(SUITE))' ./tests/ordinary
