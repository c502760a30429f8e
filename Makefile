# make            build build/memtype          make test       run every test layer
# make setup      install the Debian packages  make lint       check format and style
# make demo       profile a real workload      make install    PREFIX, DESTDIR
# make demo-nvdimm   the same, with NVDIMMs    make bench, fuzz, deb, dist
# make release    a tarball, a .deb and an RPM that run on glibc 2.28

VERSION := 0.3.0
PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# "make setup test" must install the packages before anything looks for them, so after setup the
# other goals run in a make of their own.
ifneq ($(and $(filter setup,$(MAKECMDGOALS)),$(filter-out setup,$(MAKECMDGOALS))),)
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup after-setup $(LATER_GOALS)
$(LATER_GOALS): after-setup
	@:
after-setup: setup
	@$(MAKE) --no-print-directory -j$(shell nproc) $(LATER_GOALS)
else
include mk/build.mk
include mk/test.mk
include mk/install.mk
include mk/release.mk
endif

setup:
	scripts/install-packages $(MAKECMDGOALS)
