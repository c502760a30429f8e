# The program. BUILD names the folder, so that other compilers and sanitizers each have their own.

PACKAGES := libcap libzstd jansson mount libdw libelf numa ncursesw
SOURCES := $(sort $(shell find src -name "*.c"))

# The timer source decodes x86-64 with Zydis, and is left out without either.
HAVE_TIMER ?= $(shell printf '\043include <Zydis/Zydis.h>\nint v[ZYDIS_VERSION >> 48 >= 4 ? __x86_64__ : -1];' | \
	$(CC) -fsyntax-only -xc - 2>/dev/null && echo 1)
ifeq ($(HAVE_TIMER),1)
TIMER_FLAGS := -DHAVE_TIMER
TIMER_LIBS := -lZydis
else
SOURCES := $(filter-out src/capture/timer/% src/capture/jobs/job_timer.c,$(SOURCES))
endif

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wpointer-arith -Wimplicit-fallthrough -Wno-format-nonliteral \
	-Wno-missing-field-initializers -Wno-unused-parameter $(if $(WERROR),-Werror)
HARDENING ?= -fPIE -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
# libiberty has no pkg-config file. Debian keeps its headers in a folder of their own.
LIBIBERTY_INCLUDE ?= /usr/include/libiberty
ALL_CPPFLAGS := -D_GNU_SOURCE -DMEMTYPE_VERSION='"$(VERSION)"' $(TIMER_FLAGS) -Iinclude -Isrc -Idata \
	-idirafter $(LIBIBERTY_INCLUDE) -I$(BUILD)/gen $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(HARDENING) $(CFLAGS)
ALL_LDFLAGS := -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -lpfm -liberty $(TIMER_LIBS) -lm

OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
LIBRARY := $(BUILD)/libmemtype.a
ASSETS := $(patsubst data/%,$(BUILD)/gen/%.inc,$(wildcard data/*.css))

.PHONY: all objects clean setup have-libraries
all: $(BUILD)/memtype
objects: $(OBJECTS)

$(BUILD)/memtype: $(MAIN) $(filter-out $(MAIN),$(OBJECTS))
	@echo "  LD $@"
	@$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | have-libraries $(ASSETS)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# data/NAME becomes the bytes of an array: const char text[] = { #include "NAME.inc" , 0 }.
$(BUILD)/gen/%.inc: data/%
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

have-libraries:
	@$(PKG_CONFIG) --exists --print-errors $(PACKAGES) || \
		{ echo "Libraries are missing. On Debian or Ubuntu run: sudo make setup" >&2; exit 1; }

clean:
	rm -rf $(BUILD)

.SECONDARY:
-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/*/*.d)
