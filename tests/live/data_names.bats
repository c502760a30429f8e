#!/usr/bin/env bats
# Globals and large blocks get their names. The workload touches each page once, so faults count.

load ../helpers

NAMED=$BUILD/workloads/named_data

setup_file() {
	[[ $(id -u) != 0 ]] ||
		"$MEMTYPE" record --remaps --source faults -o "$BATS_FILE_TMPDIR/touch.data" -- "$NAMED" touch
}

setup() {
	need_root
	cd "$BATS_FILE_TMPDIR" || return
}

report_by() {
	run -0 --separate-stderr "$MEMTYPE" report -i "${2:-touch.data}" --by "$1" --format json
}

# samples_are COLUMN NAME LEAST [MOST]
samples_are() {
	json_is "[.events[0].rows[] | select(.$1 == \"$2\").samples] | add | . >= $3 and . <= ${4:-$3}"
}

@test "a global in .bss is named with its file" {
	report_by variable
	samples_are variable hot_table 256
	json_is ".events[0].rows[] | select(.variable == \"hot_table\") | .variable_file == \"$NAMED\""
}

@test "neighbouring blocks each get the function that called malloc, through realloc and on the heap" {
	report_by allocator
	samples_are allocator build_index 512
	samples_are allocator build_cache 2048
	samples_are allocator build_queue 768 770
	json_is '[.events[0].rows[].allocator] | sort == ["[unknown]", "build_cache", "build_index", "build_queue"]'
}

@test "with no system call traced, the blocks that are not on the heap still get their function" {
	"$MEMTYPE" record --source faults -o default.data -- "$NAMED" touch
	report_by allocator default.data
	samples_are allocator build_index 512
	samples_are allocator build_cache 2048
	json_is '[.events[0].rows[].allocator] | sort == ["[unknown]", "build_cache", "build_index"]'
}

@test "--by data gives each its best name, and the rows add up" {
	report_by data
	json_is '.events[0].rows | map(select(.samples >= 256) | [.data, .data_kind]) | sort == [
		["[anon]", "mapping"], ["build_cache", "block"], ["build_index", "block"],
		["build_queue", "block"], ["hot_table", "variable"]]'
	json_is '.events[0] | ([.rows[].samples] | add) == .samples'
	run -0 "$MEMTYPE" report -i touch.data --by data --filter 'data=build_i*'
	[[ $output =~ build_index\ +block\ +named_data\ +512 ]]
}

@test "C++ names are readable, and containers give way to their user" {
	cat >store.cc <<-'END'
		#include <unistd.h>
		#include <vector>
		namespace store {
		char slots[1 << 20];
		struct Index {
			std::vector<long> keys;
			void grow(int count) { keys.resize(count); }
		};
		}
		int main() {
			store::Index index;
			index.grow(1 << 20);
			for (int at = 0; at < 1 << 20; at += 4096)
				store::slots[at] = 1;
			return sleep(1);
		}
	END
	c++ -o store store.cc
	"$MEMTYPE" record --source faults -o store.data -- ./store
	report_by data store.data
	json_is '[.events[0].rows[].data] | contains(["store::slots", "store::Index::grow(int)"])'
}

@test "a runtime's many small mappings are one row, unless a filter asks for them" {
	"$MEMTYPE" record --source faults -o pieces.data -- "$NAMED" pieces
	report_by mapping pieces.data
	samples_are mapping '[small mappings]' 100
	run -0 "$MEMTYPE" report -i pieces.data --by mapping --filter 'mapping=[anon]' --format json
	json_is '[.events[0].rows[] | select(.mapping_bytes == 262144)] | length == 100'
}

@test "a recording that saw no allocation says so" {
	report_by allocator "$FIXTURES/v1/loads.data"
	json_is '[.notes[].code] | contains(["no_allocations"])'
}
