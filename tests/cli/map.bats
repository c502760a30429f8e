load ../helpers

IOMEM=$FIXTURES/perf/iomem.txt

put() {
	mkdir -p "root/$(dirname "$1")" && echo "$2" >"root/$1"
}

@test "each mode of the guest's NVDIMMs is told from the names alone" {
	run -0 "$MEMTYPE" map --iomem "$IOMEM" --format json 0x100000000 108000000 0x13fffffff 0x140000000 0x160000000 0 0xfec00000
	json_is '[.addresses[] | [.type, .mode]] == [["Persistent Memory", "metadata"], ["Persistent Memory", "kmem"],
		["Persistent Memory", "devdax"], ["Persistent Memory", "fsdax"], ["N/A", null], ["N/A", null], ["IOAPIC 0", null]]'
	json_is '.addresses[1].address == "0x108000000"'
}

@test "a map saved on Windows, or quoted in a mail, reads like the clean one" {
	"$MEMTYPE" map --iomem "$IOMEM" --format json >clean.json
	sed 's/$/\r/' "$IOMEM" >windows.txt
	{ printf '\xef\xbb\xbfMemory map\n\n> $ sudo cat /proc/iomem\n'; sed 's/^ */> > /' "$IOMEM"; } >mail.txt
	for file in windows.txt mail.txt; do
		"$MEMTYPE" map --iomem $file --format json | cmp - clean.json
	done
}

@test "zeros, damage and emptiness are refused with their cause" {
	sed -E 's/[0-9a-f]+-[0-9a-f]+ :/00000000-00000000 :/' "$IOMEM" >zeros.txt
	run -1 "$MEMTYPE" map --iomem zeros.txt
	[[ $output == *'all zero'*'sudo cat /proc/iomem'* ]]
	sed '5s/ff :/XX :/' "$IOMEM" >damaged.txt
	run -1 "$MEMTYPE" map --iomem damaged.txt
	[[ $output == *'line 5'* ]]
	iconv -t UTF-16 "$IOMEM" >utf16.txt
	run -1 "$MEMTYPE" map --iomem utf16.txt
	[[ $output == *'UTF-16'*'save it as UTF-8'* ]]
	run -1 "$MEMTYPE" map --iomem /dev/null
	run -1 "$MEMTYPE" map --iomem /dev/zero
	[[ $output == *limit* ]]
}

@test "sysfs gives the bus, the node and Memory Mode" {
	put proc/iomem $'100000000-1ffffffff : System RAM\n200000000-2ffffffff : Soft Reserved\n  200000000-2ffffffff : dax3.0'
	put sys/devices/system/memory/block_size_bytes 100000000
	put sys/devices/system/node/node0/memory1/online 1
	put sys/devices/system/node/node0/memory_side_cache/index1/size 1024
	device=devices/platform/ACPI0017:00/root0/decoder0.0/region3/dax_region3/dax3.0
	put sys/$device/size 4294967296
	put sys/$device/target_node 2
	mkdir -p root/sys/bus/dax/devices && ln -s ../../../$device root/sys/bus/dax/devices
	run -0 "$MEMTYPE" map --sysroot root --format json 0x100000000 0x200000000
	json_is '[.addresses[] | [.type, .node]] == [["System RAM", 0], ["CXL", 2]]'
	json_is '.notes | any(.level == "warning" and (.text | contains("Memory Mode")))'
	printf 'Our tiers\r\n\r\nNODE 2 = "Far  memory" # the expander\r\n' >overrides.txt
	run -0 "$MEMTYPE" map --sysroot root --overrides overrides.txt --format json
	json_is '[.types[] | [.type, .bytes]] == [["System RAM", 4294967296], ["Far memory", 4294967296]]'
	echo 'node3 HBM' >>overrides.txt
	run -1 "$MEMTYPE" map --sysroot root --overrides overrides.txt
	[[ $output == *'line 4'* ]]
}

@test "names stay text in every format" {
	name=$'=HYPERLINK(1),\e]0;x\a\xff'
	run -0 "$MEMTYPE" map --iomem "$IOMEM" --override "1000-1fff=${name/=/@}" 1000
	[[ $output == *'@HYPERLINK(1),\x1b]0;x\x07\xff'* ]]
	run -0 "$MEMTYPE" map --iomem "$IOMEM" --override "1000-1fff=${name/=/@}" 1000 --format csv
	[[ ${lines[1]} == "0x1000,\"'@HYPERLINK(1),"* ]]
	"$MEMTYPE" map --iomem "$IOMEM" --override "1000-1fff=${name/=/@}" 1000 --format json | iconv -f UTF-8 -t UTF-8 | jq -e .
}

@test "outside maps give their known types" {
	need_shared
	while IFS=$'\t' read -r file address type; do
		if [[ $type == refused ]]; then
			run -1 "$MEMTYPE" map --iomem "$SHARED/data/iomem/$file"
		else
			"$MEMTYPE" map --iomem "$SHARED/data/iomem/$file" --format csv "$address" | grep "^$address,$type,"
		fi
	done < <(tail -n +2 "$SHARED/data/iomem/expected.tsv")
}
