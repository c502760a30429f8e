# Building for older systems. docs/install.md describes what a release holds.

# For recipes: sets $sysroot to the folder with RHEL 8's glibc and kernel headers.
FIND_SYSROOT = sysroot=$$(scripts/conda-package sysroot_linux-64=2.28 \
	kernel-headers_linux-64=4.18.0)/x86_64-conda-linux-gnu/sysroot

.PHONY: release test-release old-headers

release:
	@scripts/install-packages release
	@$(FIND_SYSROOT) && packaging/make-release $(VERSION) "$$sysroot" $(BUILD)/release-work $(BUILD)/release

# Takes a few minutes, so it is no part of "make test".
test-release: release test-programs
	@scripts/install-packages test
	$(FIND_SYSROOT) && SYSROOT=$$sysroot BUILD=$(BUILD) bats --print-output-on-failure tests/release

# Whether the source compiles against those headers; the other libraries' are this machine's.
# FILES names some sources in place of all.
old-headers: $(ASSETS)
	@$(FIND_SYSROOT) && $(CC) -fsyntax-only -std=gnu11 -Werror=implicit-function-declaration \
		$(ALL_CPPFLAGS) --sysroot="$$sysroot" -idirafter /usr/include \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) $(or $(filter src/%.c,$(FILES)),$(SOURCES))
