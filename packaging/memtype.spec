# Packs a tree that "make release" has built. It defines version and tree, and appends the changelog.

# The payload's compression and digests are ones that RHEL 8's rpm reads.
%define _binary_payload w6.xzdio
%define _build_id_links none
%define __os_install_post %{nil}

Name: memtype
Version: %{version}
Release: 1
Summary: Profiler of loads by memory type: DRAM, persistent memory, CXL
License: MIT AND BSD-3-Clause AND LGPL-2.1-or-later AND LGPL-3.0-or-later
# The bundled libraries are private, and must not stand in for the system's.
AutoReqProv: no
Requires: glibc >= 2.28

%description
memtype samples a workload's loads with their physical addresses and bins them
by the kind of memory behind them. From that it works out how much DRAM a
machine needs and which data should move.

%install
cp -a %{tree}/. %{buildroot}

%files
/usr/bin/memtype
/usr/lib/memtype
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/memtype
/usr/share/doc/memtype
/usr/share/man/*/*

%changelog
