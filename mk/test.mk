# Tests, checks, benchmarks and demonstrations. docs/testing.md describes the layers.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
C_FILES := $(sort $(shell find src tests -name "*.c"))
HEADERS := $(sort $(shell find include src tests -name "*.h"))
PYTHON_SCRIPTS := $(shell grep -rlE '^.!/usr/bin/env python3' scripts packaging)
SCRIPTS := .ci/run $(shell grep -rlE '^.!/bin/(ba)?sh' scripts packaging) \
	$(wildcard tests/*.bash tests/*/*.bats tests/*/*.bash tests/*/*.sh) \
	tests/run tests/guest/boot

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz_*.c)
ifneq ($(HAVE_TIMER),1)
FUZZ_SOURCES := $(filter-out tests/fuzz/fuzz_x86.c,$(FUZZ_SOURCES))
UNIT_SOURCES := $(filter-out tests/unit/test_x86% tests/unit/test_timer%,$(UNIT_SOURCES))
endif
UNITS := $(UNIT_SOURCES:tests/%.c=$(BUILD)/%)
TOOLS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
FUZZERS := $(FUZZ_SOURCES:tests/%.c=$(BUILD)/%)

.PHONY: FORCE test test-programs units fuzzers sanitized lint format fuzz bench validate demo demo-nvdimm

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests

$(BUILD)/libsupport.a: $(SUPPORT)
	@rm -f $@
	@$(AR) rcs $@ $^

define link-test
@mkdir -p $(@D)
@$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(1)
endef

$(BUILD)/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libsupport.a $(LIBRARY)
	$(call link-test,-lcmocka)

$(BUILD)/tools/%: $(BUILD)/tests/tools/%.o $(BUILD)/libsupport.a $(LIBRARY)
	$(call link-test)

$(BUILD)/fuzz/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libsupport.a $(LIBRARY)
	$(call link-test,-fsanitize=fuzzer)

$(BUILD)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -std=gnu11 -pthread -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) -o $@ $< -lm

$(BUILD)/preload/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -std=gnu11 -O2 -Wall -U_FORTIFY_SOURCE -fno-builtin -shared -fPIC -o $@ $< -ldl

units: $(UNITS)
fuzzers: $(FUZZERS)
test-programs: $(BUILD)/memtype $(TOOLS) $(WORKLOADS) $(BUILD)/preload/fail_nth.so

# "make build/asan/unit/test_NAME" builds one unit test, and so on.
$(BUILD)/asan/%: FORCE
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/asan CC=clang HARDENING=-fPIE \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' $(if $(filter all,$*),all units fuzzers,$@)
$(BUILD)/tsan/%: FORCE
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/tsan CC=clang HARDENING=-fPIE \
		CFLAGS='-O1 -g -fsanitize=thread' $@
FORCE:

test: test-programs $(BUILD)/asan/all $(BUILD)/tsan/memtype
	@BUILD=$(BUILD) tests/run $(LAYERS)

.PHONY: guest-kernel
guest-kernel:
	@tests/guest/page-idle-kernel.sh

.PHONY: lint-layout lint-scripts lint-pages
lint: lint-layout lint-scripts lint-pages $(patsubst %.c,$(BUILD)/tidy/%.ok,$(C_FILES))

lint-layout:
	scripts/check-layers
	@clang-format --dry-run --Werror $(C_FILES) $(HEADERS)

lint-scripts:
	@shellcheck -x $(SCRIPTS) $(wildcard data/*.bash)
	flake8 $(PYTHON_SCRIPTS) tests
	mypy --strict --scripts-are-modules --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_SCRIPTS)

lint-pages: pages
	@scripts/package-changelog debian $(VERSION) | cmp --quiet - debian/changelog || \
		{ echo "debian/changelog does not follow CHANGELOG.md: run 'make changelog'" >&2; exit 1; }
	mandoc -Tlint -Wwarning $(BUILD)/man/*

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(HEADERS) | $(ASSETS)
	@mkdir -p $(@D)
	@scripts/cached-tidy $< $(ALL_CPPFLAGS) -Itests -std=gnu11
	@touch $@

format:
	clang-format -i $(C_FILES) $(HEADERS)

fuzz: $(BUILD)/asan/all
	BUILD=$(BUILD) tests/fuzz/run.sh $(or $(SECONDS_EACH),600)

bench: test-programs
	BUILD=$(BUILD) tests/bench/run.sh $(ROWS)

# ROWS are patterns of the names in its table, as in: make validate ROWS="'redis *'"
validate: test-programs
	BUILD=$(BUILD) tests/validate/validate.py $(ROWS)

demo: test-programs
	@BUILD=$(BUILD) scripts/demo

demo-nvdimm: test-programs
	@BUILD=$(BUILD) tests/guest/boot scripts/demo-nvdimm

# Other compilers and machines: only whether it compiles, and without the timer, whether it links.
# clang's warnings do not depend on optimization, as gcc's do.
.PHONY: portability
portability: old-headers
	$(MAKE) -s BUILD=$(BUILD)/clang CC=clang CFLAGS=-O0 HARDENING=-fPIE HAVE_TIMER=0 $(BUILD)/clang/memtype
	$(MAKE) -s BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc objects
