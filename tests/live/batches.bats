# What must hold however the recorder groups its passes over the rings into writes.
# shellcheck disable=SC2016 # inner shells
load ../helpers

STORM=$BUILD/workloads/fault_storm

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

@test "no sample is binned by a map that had been replaced by then" {
	mkdir -p root/proc root/sys/devices/system/cpu
	cat /sys/devices/system/cpu/online >root/sys/devices/system/cpu/online
	printf '00001000-00001fff : System RAM\n00002000-ffffffffffff : era0\n' >root/proc/iomem
	# The file is overwritten in place, since the recorder keeps it open.
	"$MEMTYPE" record --sysroot root --source faults --no-residency -- sh -c '
		for era in 1 2 3 4 5 6; do
			text=$(sed "s/era./era$era/" root/proc/iomem)
			echo "$text" 1<>root/proc/iomem
			"$0" 40000 >/dev/null
		done' "$STORM"
	run -0 "$MEMTYPE" report --format json
	for era in 1 2 3 4 5 6; do
		json_is "([.events[0].types[] | select(.type >= \"era$era\") | .samples] | add) + .lost >= (7 - $era) * 40000"
	done
}

@test "perf orders a storm by the rounds inside a batch, compressed or not" {
	for flag in --no-residency -z; do
		"$MEMTYPE" record --source faults $flag -- "$STORM" 30000 4 >/dev/null
		perf script -i memtype.data --ns -F time >stamps 2>err
		[[ ! -s err ]]
		run -0 "$MEMTYPE" info --format json
		json_is ".samples == $(wc -l <stamps)"
		LC_ALL=C sort -cn stamps
	done
}
