# What a user installs must work with the checkout gone.
load ../helpers

does_its_main_job() {
	run -0 --separate-stderr "$1" run -e mem:0x10000000040/8:rw:u --format html -- "$BUILD/workloads/known_loads" 12
	[[ $output == *'<style>'*'All 12 loads were recorded'* ]]
}

own_make() {
	env -u BUILD -u MAKEFLAGS -u MAKELEVEL make --jobs "$(nproc)" "$@" >make.log 2>&1 || { tail -n 30 make.log; return 1; }
}

@test "the tarball builds a hardened .deb that lintian accepts and that runs" {
	need_root
	own_make -C "$TOP" deb BUILD="$PWD/build"
	lintian --fail-on error build/memtype_*.deb
	dpkg-deb --extract build/memtype_*.deb root
	rm -r build
	ls root/usr/share/man/man1/memtype-run.1.gz root/usr/share/man/man5/memtype-json.5.gz \
		root/usr/share/man/man7/memtype-notes.7.gz root/usr/share/bash-completion/completions/memtype
	grep -r '^ExecStart=/usr/bin/memtype ' root --include memtype-export.service
	readelf --dynamic --dyn-syms --wide root/usr/bin/memtype >elf
	grep 'NOW PIE' elf
	grep __stack_chk_fail elf
	grep printf_chk elf
	does_its_main_job root/usr/bin/memtype
}

@test "a clone installs under a prefix, runs once the clone is gone, and uninstalls" {
	need_root
	[[ -e $TOP/.git ]] || skip "not a git checkout"
	git -c safe.directory='*' clone --quiet "file://$TOP" clone
	own_make -C clone install PREFIX="$PWD/prefix" CFLAGS=-O0 HARDENING=-fPIE
	rm -rf clone
	does_its_main_job prefix/bin/memtype
	grep "^ExecStart=$PWD/prefix/bin/memtype " prefix/lib/systemd/system/memtype-export.service
	own_make -C "$TOP" uninstall PREFIX="$PWD/prefix"
	[[ -z $(find prefix -type f) ]]
}
