#!/usr/bin/env bats
# How a report uses a recording's counter readings.

load ../helpers

report_of() {
	"$BUILD/tools/make_counted" counted.data "$1"
	run -0 "$MEMTYPE" report -i counted.data --format json "${@:2}"
}

@test "samples that stand for all events give the count, with no warning about it" {
	report_of plain
	json_is '.events[0] | .counted.coverage == 1 and .counted.whole and .estimate == 1000000'
	json_is '.events[0].types | map([.estimate, .per_second]) == [[750000, 75000], [250000, 25000]]'
	json_is '.notes | map(select(.level == "warning").code) == ["samples_on_one_cpu"]'
}

@test "throttling shows as events that the samples do not stand for" {
	report_of throttled
	json_is '.events[0] | .counted.events == 1500000 and .types[0].estimate == 1125000'
	json_is 'any(.notes[]; .text | contains("only 66.7%"))'
}

@test "a CPU that gave no samples is named" {
	report_of silent
	json_is '.events[0].counted | .coverage == 0.5 and (.cpus | map(.coverage)) == [1, 0]'
	json_is 'any(.notes[]; .text | startswith("CPU 1 counted 50.0%"))'
}

@test "a multiplexed counter is scaled and marked, on a CPU or on a task" {
	for scene in multiplexed task; do
		report_of $scene
		json_is '.events[0] | .estimate == 2000000 and .counted.scaled'
	done
}

@test "--time takes the counts of its own span" {
	report_of throttled --time 100.5,104.5
	json_is '.events[0] | .estimate == 400000 and .counted.events == 300000 and .counted.whole == false'
	report_of throttled --time 105.5,109.5
	json_is '.events[0] | .estimate == 800000 and .counted.coverage == 0.5'
	report_of throttled --time ,108
	json_is '.events[0].estimate == 1100000'
}

@test "a span with fewer than two readings has no count" {
	report_of throttled --time 106.5,107.5
	json_is '.events[0] | .counted.events == null and .counted.coverage == null and .estimate == 100000'
}

@test "a recording that is cut short uses the readings that it has" {
	"$BUILD/tools/make_counted" counted.data silent
	truncate -s $(($(stat -c %s counted.data) * 45 / 100)) counted.data
	run -3 "$MEMTYPE" report -i counted.data --format json
	json_is '.events[0] | .counted.events == 800000 and .counted.whole == false'
	json_is '.events[0] | (.types | map(.samples) | add) * 200 == .estimate and .estimate > 800000'
}

@test "counters of time, of ops and of tagged loads scale nothing" {
	for scene in timer latency; do
		report_of $scene
		json_is '.events[0] | .counted.events == null and .estimate == null'
	done
	report_of ibs
	json_is '.events[0].counted | .events == null and .cpus == []'
}

# In the test guest, one in 100 of 40,030 loads from DRAM and 60,090 from persistent memory.
@test "a recording of the first format gives its known count" {
	run -0 "$MEMTYPE" report -i "$FIXTURES/v1/counted.data" --format json
	json_is '.events[0] | .counted.events == 100120 and (.types[0].estimate / 60090 - 1 | fabs) < 0.02'
}
