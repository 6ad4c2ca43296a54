.PHONY: test-cluster

ETCD_VERSION := 3.4
ETCD_HOME := $(CACHE)/etcd-$(ETCD_VERSION)
# To use an etcd that is installed already: make test-cluster ETCD=/usr/bin/etcd
ETCD ?= $(ETCD_HOME)/bin/etcd

# Starts etcd and node processes on loopback, and kills, freezes, drains and adds nodes under load.
test-cluster: python $(ETCD)
	PYHOST_ETCD='$(ETCD)' go test -race -tags etcd -count 1 -timeout 5m ./cluster/internal/processtest

$(ETCD_HOME)/bin/etcd:
	$(call conda-install,$(ETCD_HOME),etcd=$(ETCD_VERSION))
