# A fleet on loopback: a node_exporter for each host's file, and Prometheus with the example rules.
load ../helpers
load ../metrics

MIB=$((1 << 20))
GIB=$((1 << 30))

# The kernel picks each port, so that nothing but these servers is ever contacted.
# serve NAME COMMAND...
serve() {
	"${@:2}" --web.listen-address=127.0.0.1:0 >"$1.log" 2>&1 3>&- &
	echo $! >>servers
	wait_until grep -q 'Listening on.*127\.0\.0\.1:[1-9]' "$1.log"
	grep -om1 '127\.0\.0\.1:[1-9][0-9]*' "$1.log" >"$1.address"
}

# add_host NAME SOURCE SCALE AGE_SECONDS
add_host() {
	mkdir "$1"
	"$BUILD/tools/tiered_host" "$1.data" "${@:2}"
	"$MEMTYPE" export -i "$1.data" -o "$1/memtype.prom"
	serve "$1" prometheus-node-exporter --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory="$1" --web.disable-exporter-metrics
}

# add_service HOST NAME HEAP_MIB: an exporter with --plan. Its made-up recording has no date.
add_service() {
	"$BUILD/tools/sized_recording" "$1-$2.data" "service=/system.slice/$2.service" "heap=$3" skew=0
	"$MEMTYPE" export -i "$1-$2.data" --plan |
		grep -E 'memtype_(dram_needed|service|window_end)' |
		sed -E "/^memtype_window_end/s/[0-9]+$/$EPOCHSECONDS/" >"$1/$2.prom"
}

query() {
	curl -sf --noproxy '*' "http://$(<"$BATS_FILE_TMPDIR/prometheus.address")/api/v1/query" \
		--data-urlencode "query=$1" | jq -er '.data.result | select(length == 1)[0].value[1]'
}

# The last rule has run well after the first scrape of every host.
rules_are_settled() {
	query 'count(up offset 2s == 1) == 4 and on ()
		min(timestamp(fleet:memtype_hot_set_bytes:sum_of_peaks_1d)) > time() - 1 and on ()
		count(instance:memtype_dram_needed_bytes:max_14d offset 1s) == 2'
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	add_host small pebs 1 0
	add_host large pebs 2 0
	add_host timed timer 1 0
	add_host stopped pebs 4 3600
	# A second exporter on one host, whose machine must still count once.
	sed 's/scope="machine"/scope="cgroup",target="db"/' small/memtype.prom >small/db.prom
	add_service small cache 512
	add_service large cache 1024
	sed 's/interval: 4m/interval: 200ms/' "$TOP/data/memtype-rules.yml" >rules.yml
	cat >prometheus.yml <<-END
		global: {scrape_interval: 1s, evaluation_interval: 200ms}
		rule_files: [rules.yml]
		scrape_configs:
		- {job_name: node, static_configs: [{targets: [$(cat ./*.address | paste -sd,)]}]}
	END
	serve prometheus prometheus --config.file=prometheus.yml --storage.tsdb.path=storage
	for _ in {1..120}; do
		rules_are_settled && return
		sleep 0.5
	done
	cat prometheus.log
	return 1
}

teardown_file() {
	xargs kill <"$BATS_FILE_TMPDIR/servers"
	wait
}

@test "promtool accepts the rules, and what node_exporter serves" {
	promtool check rules "$TOP/data/memtype-rules.yml"
	curl -sf --noproxy '*' "http://$(<"$BATS_FILE_TMPDIR/small.address")/metrics" >served
	check_metrics served
	[[ $(query 'sum(node_textfile_scrape_error)') == 0 ]]
}

@test "bytes are summed over the hosts that are fresh, each once" {
	[[ $(query 'fleet:memtype_installed_bytes:sum{type="CXL"}') == $((3 * 64 * GIB)) ]]
	[[ $(query 'fleet:memtype_free_bytes:sum{type="CXL"}') == $((3 * 60 * GIB)) ]]
	[[ $(query 'fleet:memtype_used_bytes:sum{type="CXL",use="anonymous"}') == $((4 * GIB)) ]]
	[[ $(query 'sum(fleet:memtype_kernel_bytes:sum)') == $((3 * 106 * MIB)) ]]
	[[ $(query 'fleet:memtype_resident_bytes:sum{scope="machine",type="Persistent Memory"}') == $((64 * MIB)) ]]
}

@test "the two hosts that count loads are summed, apart from the one that measures time" {
	local pmem='scope="machine",type="Persistent Memory"'
	[[ $(query "fleet:memtype_events_per_second:sum{$pmem}") == 1800000 ]]
	[[ $(query "fleet:memtype_busy_cpus:sum{$pmem}") == 0.6 ]]
	between 0.5999 0.6001 "$(query "fleet:memtype_share:ratio{$pmem,weight=\"events\"}")"
	between 0.5999 0.6001 "$(query "fleet:memtype_share:ratio{$pmem,weight=\"time\"}")"
}

@test "the fleet's hot set is the sum of the two hosts' files" {
	local labels='scope="machine",weight="events",capture="0.95"' sum
	cat "$BATS_FILE_TMPDIR"/{small,large}/memtype.prom >both
	sum=$(metric both memtype_hot_set_bytes 'capture="0.95"')
	between $((14 * MIB * 97 / 100)) $((14 * MIB * 103 / 100)) "$sum"
	[[ $(query "sum(fleet:memtype_hot_set_bytes:sum{$labels})") == "$sum" ]]
	[[ $(query "fleet:memtype_hot_set_bytes:sum_of_peaks_1d{$labels}") == "$sum" ]]
	[[ $(query "fleet:memtype_hot_set_unknown:count{$labels}") == 0 ]]
}

@test "the need of a service and of the fleet is the sum of the hosts', and joins with cAdvisor's label" {
	local cache=/system.slice/cache.service sum
	cat "$BATS_FILE_TMPDIR"/{small,large}/cache.prom >both
	sum=$(metric both memtype_dram_needed_bytes)
	between $((1536 * MIB * 8 / 10)) $((1536 * MIB)) "$sum"
	[[ $(query 'fleet:memtype_dram_needed_bytes:sum_of_peaks_14d{scope="cgroup"}') == "$sum" ]]
	[[ $(query "fleet:memtype_service_needed_bytes:sum_of_peaks_14d{cgroup=\"$cache\"}") == "$sum" ]]
	[[ $(query "sum(label_replace(memtype_service_dram_needed_bytes, 'id', '\$1', 'cgroup', '(.*)')
		and on (id) label_replace(vector(1), 'id', '$cache', '', ''))") == "$sum" ]]
}

# The rules run hourly here, so that 16 days pass quickly.
@test "over 14 days, a host needs the peak of the sum, and unsized windows lower nothing" {
	sed 's/interval: 4m/interval: 1h/' "$TOP/data/memtype-rules.yml" >rules.yml
	cp "$BATS_TEST_DIRNAME/fleet_need.yml" .
	promtool test rules fleet_need.yml
}

@test "the host that has stopped raises the alert" {
	[[ $(query 'count(ALERTS)') == 1 ]]
	[[ $(query "ALERTS{alertname=\"MemtypeStale\",instance=\"$(<"$BATS_FILE_TMPDIR/stopped.address")\"}") == 1 ]]
}
