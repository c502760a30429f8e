# A real server whose work is done by short-lived children. It listens on a private socket only.
load ../helpers

as_nobody() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups env -C "$home" PATH="$programs:$PATH" \
		PGHOST="$home" PGUSER=tester PGDATABASE=postgres PGDATA="$home/data" LC_ALL=C "$@" 3>&-
}

setup() {
	need_root
	programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
	home=$(mktemp -d /tmp/memtype-postgres.XXXXXX)
	chown nobody "$home"
	cd "$BATS_TEST_TMPDIR" || return
	as_nobody initdb --no-sync --auth=trust --username=tester >/dev/null
	as_nobody pg_ctl start --silent --log="$home/log" \
		--options="-k $home -c listen_addresses= -c fsync=off -c shared_buffers=64MB"
	as_nobody pgbench --initialize --quiet --scale=1 2>/dev/null
}

teardown() {
	[[ -n ${home:-} ]] || return 0
	as_nobody pg_ctl stop --silent --mode=immediate || true
	rm -r "$home"
}

@test "with a connection for each transaction, the back ends are covered and share their buffers" {
	mkfifo finished
	# A back end lives for 3 ms on a fast machine, and needs several ticks for one to give a load.
	"$MEMTYPE" record --source timer -F 1499 -p "$(head -1 "$home/data/postmaster.pid")" --tree -- cat finished 3>&- &
	wait_until test -s memtype.data
	as_nobody pgbench --connect --client=2 --transactions=400 >/dev/null 2>&1 || touch failed
	echo >finished
	wait $!
	[[ ! -e failed ]]
	run -0 --separate-stderr "$MEMTYPE" report --by mapping --format json
	json_is '.cpu_time_covered >= 0.9 and .events[0].timer.unresolved_kernel_share > 0.1'
	json_is '[.events[0].rows[].mapping] | any(startswith("/dev/zero"))'
	(($(perf script -f -i memtype.data -F pid | sort -u | wc -l) > 400))
	run -0 --separate-stderr "$MEMTYPE" usage -p "$(head -1 "$home/data/postmaster.pid")" --tree --format json
	json_is '.mappings | max_by(.counted_bytes).mapping | startswith("/dev/zero")'
}
