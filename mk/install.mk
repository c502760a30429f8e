# The manual, installing, and packages.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system

PAGES := $(patsubst man/%,$(BUILD)/man/%,$(wildcard man/*.[157]))
RELEASE := memtype-$(VERSION)
RELEASE_FILES := Makefile README.md CHANGELOG.md LICENSE .ci .clang-format .clang-tidy .flake8 .gitignore \
	data debian docs include man mk packaging scripts src tests

.PHONY: pages install uninstall dist deb changelog
all test-programs: pages
pages: $(PAGES)

$(BUILD)/man/%: man/% $(wildcard man/*/*.man data/perf/*) scripts/join-page scripts/perf-option-table
	@mkdir -p $(@D)
	@scripts/join-page $< $(VERSION) >$@

install: all
	install -D -m 755 $(BUILD)/memtype "$(DESTDIR)$(BINDIR)/memtype"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(filter %.1,$(PAGES))
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man5" $(filter %.5,$(PAGES))
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man7" $(filter %.7,$(PAGES))
	install -D -m 644 data/memtype.bash "$(DESTDIR)$(DATADIR)/bash-completion/completions/memtype"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/memtype" README.md CHANGELOG.md
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/memtype/docs" docs/*
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/memtype/examples" data/memtype-rules.yml
	sed 's,/usr/bin/memtype,$(BINDIR)/memtype,' data/memtype-export.service >$(BUILD)/memtype-export.service
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" $(BUILD)/memtype-export.service

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/memtype" "$(DESTDIR)$(UNITDIR)/memtype-export.service" \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/memtype" \
		$(foreach page,$(notdir $(PAGES)),"$(DESTDIR)$(DATADIR)/man/man$(subst .,,$(suffix $(page)))/$(page)")
	rm -rf "$(DESTDIR)$(DATADIR)/doc/memtype"

changelog:
	scripts/package-changelog debian $(VERSION) >debian/changelog

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --sort=name --owner=0 --group=0 --transform 's,^,$(RELEASE)/,' \
		--file $(BUILD)/$(RELEASE).tar.gz $(RELEASE_FILES)

# From the tarball, in a clean environment: our own variables must not reach the inner make.
deb: dist
	rm -rf $(BUILD)/deb $(BUILD)/memtype_*.deb && mkdir $(BUILD)/deb
	tar --extract --file $(BUILD)/$(RELEASE).tar.gz --directory $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && env -i PATH="$$PATH" HOME="$$HOME" \
		dpkg-buildpackage --build=binary --no-sign --jobs=auto
	cp $(BUILD)/deb/memtype_*.deb $(BUILD)/
