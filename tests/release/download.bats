# What "make release" wrote, as a user gets it. $SYSROOT holds RHEL 8's glibc.

load ../helpers

setup_file() {
	tar --extract --strip-components 1 --file "$BUILD"/release/*-linux-x86_64.tar.gz --directory "$BATS_FILE_TMPDIR"
	export TREE=$BATS_FILE_TMPDIR
}

@test "there are three packages, and their checksums hold" {
	cd "$BUILD/release"
	run -0 sha256sum --check SHA256SUMS
	[[ ${#lines[@]} == 3 && $output == *.rpm:* && $output == *.deb:* && $output == *.tar.gz:* ]]
}

@test "the timer source gets samples on glibc 2.28, with no other library of this machine" {
	need_root
	local old=("$SYSROOT/lib64/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$SYSROOT/lib64")
	run -0 "${old[@]}" --list "$TREE/bin/memtype"
	run ! grep x86_64-linux-gnu <<<"$output"
	run -0 --separate-stderr "${old[@]}" "$TREE/bin/memtype" run --source timer -F 500 --format json -- \
		"$BUILD/workloads/hot_cold" unbound 2
	json_is '.events[0].types[] | select(.type == "System RAM") | .samples > 100'
}

@test "the check of a release refuses a program that needs this machine's libraries" {
	cp -r "$TREE" tree
	"$TOP/packaging/check-program" tree
	cp "$PLAIN_MEMTYPE" tree/bin/memtype
	run -1 "$TOP/packaging/check-program" tree
	cp /usr/bin/true tree/bin/memtype
	run -1 "$TOP/packaging/check-program" tree
	[[ $output == *GLIBC_2.3* ]]
}

@test "every bundled library has its licence" {
	local name names
	cd "$TREE/share/doc/memtype/licenses"
	mapfile -t names < <(awk '/^(Debian|conda-forge): / { print $2 }' README)
	((${#names[@]} >= 15))
	for name in "${names[@]}"; do
		grep -qi copyright "$name.txt"
	done
}
