# Building for older systems. docs/install.md describes what a release holds.

# Whether the source compiles against RHEL 8's glibc and kernel headers. The other libraries'
# headers are this machine's. FILES names some sources in place of all.
.PHONY: old-headers
old-headers: $(ASSETS)
	@$(CC) -fsyntax-only -std=gnu11 -Werror=implicit-function-declaration $(ALL_CPPFLAGS) \
		--sysroot="$$(scripts/old-sysroot)" -idirafter /usr/include \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) $(or $(filter src/%.c,$(FILES)),$(SOURCES))
