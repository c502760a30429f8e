# Plans of several services and hosts, for the workloads of tests/tools/sized_recording.c.
load ../helpers

# A store that is seldom busy but uses all that it holds, and a batch job with a small hot part.
STORE=(service=/shop.slice/store.service skew=0 busy=0.15)
BATCH=(service=/shop.slice/batch.service heap=4096)

record() {
	"$BUILD/tools/sized_recording" "$@"
}

plan() {
	run -0 --separate-stderr "$MEMTYPE" plan --format json "$@"
}

# is FILTER: "mib" rounds bytes, "service" picks one by its last name, and "item" is of the DRAM total.
is() {
	json_is "def mib: . / 1048576 | round; def service(name): .services[] | select(.name | endswith(name));
		def item(name): .dram.items[] | select(.name == name) | .bytes | mib; $1"
}

@test "each service of a cgroup gets what it gets alone, and is within the limit" {
	record store.data "${STORE[@]}"
	record batch.data "${BATCH[@]}"
	record both.data target=/shop.slice "${STORE[@]}" "${BATCH[@]}"
	for name in store batch; do
		alone=$("$MEMTYPE" plan $name.data --format json | jq .workload)
		plan both.data
		is "service(\"$name.service\") | .dram_bytes >= $alone.dram_bytes_low and .dram_bytes <= $alone.dram_bytes_high"
	done
	is '[.services[].dram_bytes | mib] | .[0] > 115 and .[0] < 160 and .[1] > 950'
	is 'all(.services[].slowdown; .estimate > 0.045 and .estimate <= 0.05) and .slowdown.estimate == ([.services[].slowdown.estimate] | max)'
	is '(.workload.dram_bytes / ([.services[].dram_bytes] | add) | . > 0.99 and . <= 1) and (.workload.resident_bytes | mib) == 5120'
}

@test "recordings of services that ran together add up, and none counts twice as another process" {
	record store.data "${STORE[@]}" others=4196
	record batch.data "${BATCH[@]}" others=1124
	plan store.data batch.data
	is '(.workload.dram_bytes / ([.windows[].bytes] | add) | . >= 1 and . < 1.005) and (.workload.resident_bytes | mib) == 5120'
	is 'item("other_processes") == 100 and .observed_seconds < 21 and [.windows[].peak] == [true, true]'
	is '.summary | contains("2 services hold 5.00 GiB") and contains("whose services add up")'
}

@test "a host is sized on the peak of the sum" {
	record turns.data seconds=41 target=/ service=/a even_from=0 even_until=16.3 service=/b even_from=24.6 even_until=50
	plan turns.data
	is 'all(.services[]; (.dram_bytes | mib) > 950) and (.workload.dram_bytes | mib | . > 1070 and . < 1200)'
	record day.data target=/ service=/a skew=0 service=/b
	record night.data start=1000 target=/ service=/a service=/b skew=0
	plan day.data night.data
	is 'all(.services[]; (.dram_bytes | mib) > 950) and (.workload.dram_bytes | mib | . > 1070 and . < 1200)'
	printf '%s\n' '[tier CXL]' '[candidate enough]' 'DRAM = 1400M' 'CXL = 2G' '[candidate less]' 'DRAM = 1100M' 'CXL = 2G' >tiers.conf
	plan day.data night.data --what-if tiers.conf
	is '[.what_if.candidates[].within_limit] == [true, false]'
}

@test "what services share counts once, and stays for the one that needs it" {
	for use in skew=0 skew=0.99; do
		record shared.data target=/ service=/a shared=1 $use service=/b shared=1 $use
		plan shared.data
		is '(.workload.resident_bytes | mib) == 1025 and (.workload.dram_bytes / ([.services[].dram_bytes] | max) | . >= 1 and . < 1.2)'
	done
	for waits in '0.02 0.6' '0.6 0.02'; do
		record shared.data target=/ service=/a shared=1 skew=0 "wait=${waits% *}" service=/b shared=1 skew=0 "wait=${waits#* }"
		plan shared.data
		is '(.workload.resident_bytes | mib) == 1025 and (.workload.dram_bytes | mib) > 950'
	done
}

@test "services that use different parts of what they share need both" {
	record shared.data target=/ service=/a shared=1 skew=1 service=/b shared=1 skew=1 hot_from=512
	plan shared.data
	is '(.workload.resident_bytes | mib) == 1025 and .workload.dram_bytes / ([.services[].dram_bytes] | add) > 0.99'
}

@test "a what-if file gives a service a limit of its own" {
	record both.data target=/shop.slice "${STORE[@]}" "${BATCH[@]}"
	printf '%s\n' '[service batch.service]' 'slowdown = 50%' '[service gone]' 'slowdown = 1' >limits.conf
	plan both.data --what-if limits.conf --slowdown 2
	is 'service("store.service").slowdown | .limit == 0.02 and .estimate <= 0.02 and .estimate > 0.015'
	is 'service("batch.service") | .slowdown.limit == 0.5 and .slowdown.estimate > 0.4 and (.dram_bytes | mib) < 90'
	is '[.notes[] | select(.code == "service_unknown").text | contains("gone")] == [true]'
}

@test "--fast is divided so that the services suffer alike" {
	record both.data target=/shop.slice "${STORE[@]}" "${BATCH[@]}"
	plan both.data --fast 600M
	is '(.workload.dram_bytes | mib) == 600 and ([.services[].dram_bytes] | add | mib) == 600'
	is '[.services[].slowdown.estimate] | .[0] > 0.3 and (.[0] / .[1] - 1 | fabs) < 0.02'
}

@test "a service that hardly ran is unseen, unless another recording shows it at work" {
	record batch.data "${BATCH[@]}"
	record idle.data service=/store.service busy=0.001
	record busy.data service=/store.service start=100
	plan batch.data idle.data
	is 'service("store.service") | (.dram_bytes | mib) == 1024 and .unseen_bytes == .dram_bytes'
	is '(.workload.dram_bytes | mib) > 1024 + 115 and any(.notes[]; .code == "unseen_memory" and .level == "warning")'
	for order in 'idle.data busy.data' 'busy.data idle.data'; do
		# shellcheck disable=SC2086 # two files
		plan $order
		is '(.workload.dram_bytes | mib) < 160 and .workload.unseen_bytes == 0 and item("hot_set") < 160'
	done
}

@test "hosts add up, each on its own peak, with the largest saving first" {
	record a1.data host=a "${BATCH[@]}"
	record a2.data host=a start=100 "${BATCH[@]}" hot=512
	record b.data host=b "${BATCH[@]}" heap=8192
	plan a1.data b.data a2.data
	is '[.hosts[] | [.name, .file]] == [["b", "b.data"], ["a", "a2.data"]] and [.services[].host] == ["b", "a"]'
	is '.workload.dram_bytes == ([.hosts[].dram_bytes] | add) and .dram.total_bytes == ([.hosts[].dram_total_bytes] | add)'
	is '.hosts[1].dram_bytes / .windows[2].bytes | . > 0.99 and . < 1.01'
	is '.purchase.dram_bytes == 24 * 1073741824 and (.workload.resident_bytes | mib) == 12288'
}

@test "a warning names its file, and the table has those of all" {
	record good.data
	record bad1.data start=100 wait=0.3 kernel=0.4 readings=0
	cp bad1.data bad2.data
	plan good.data bad1.data bad2.data --capture 50
	is '[.notes[] | select(.code == "timer_kernel_unread").text | startswith("bad1.data: ")] == [true]'
	is '[.windows[].warnings | type] == ["null", "string", "string"] and any(.notes[]; .code == "windows_warned")'
}
