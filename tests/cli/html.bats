# The pages, as Chromium lays them out. tests/tools/tiered_host.c has the right values.
load ../helpers

browse() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$BATS_FILE_TMPDIR/profile")
	[[ $(id -u) != 0 ]] || flags+=(--no-sandbox)
	HOME=$BATS_FILE_TMPDIR timeout 120 chromium "${flags[@]}" "$@" 2>>"$BATS_FILE_TMPDIR/chromium.log" 3>&-
}

# probe PAGE WIDTH. The copy lacks the policy against scripts, so only escaping can stop one.
probe() {
	{
		grep -av 'Content-Security-Policy' "$1"
		printf '<script>%s</script>' "$(<"$TOP/tests/page_probe.js")"
	} >probed.html
	browse --window-size="$2,900" --dump-dom "file://$PWD/probed.html" |
		sed -n 's/^PROBE //p' | base64 -d
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$BUILD/tools/tiered_host" host.data pebs 1 0
	"$MEMTYPE" report -i host.data --by process,mapping --format html >report.html
	"$MEMTYPE" plan -i host.data --format html >plan.html
	probe report.html 1100 >report.json
	probe plan.html 600 >plan.json
}

# on_both FILTER: it is true of both pages.
on_both() {
	local near='def near(wanted): . - wanted | fabs < 0.02;'
	json_is "$near $1" "$BATS_FILE_TMPDIR/report.json"
	json_is "$near $1" "$BATS_FILE_TMPDIR/plan.json"
}

@test "a process named <script>, and a file named as markup, stay text" {
	on_both '.foreign == 0 and .title != "1"'
	on_both '.figures["Top processes, by share of loads"].bars | map(.name) == ["db", "<script>"]'
	on_both '.figures["Top mappings, by share of loads"].bars[1].name |
		endswith("></title></svg><img src=x onerror=document.title=1>&amp;\\xff")'
}

@test "a page needs no other file, and forbids scripts" {
	local page
	for page in "$BATS_FILE_TMPDIR"/{report,plan}.html; do
		grep -q "Content-Security-Policy.*default-src 'none'" "$page"
		run ! grep -aE 'https?:|url\(|@import|href="[^#]' "$page"
		iconv -f UTF-8 -t UTF-8 "$page" >/dev/null
	done
}

@test "nothing overflows or collides, on a wide or a narrow screen" {
	on_both '(.overflows | not) and .misplaced == [] and .brokenLinks == 0'
}

@test "the pages open with a summary" {
	json_is '.summary | startswith("The sampled loads were 40.0% in System RAM and 60.0% in Persistent Memory.")' \
		"$BATS_FILE_TMPDIR/report.json"
	json_is '.summary | contains("DRAM")' "$BATS_FILE_TMPDIR/plan.json"
}

@test "bars are as long as their shares, and a type keeps its colour" {
	on_both '.figures["Memory by type"].bars |
		map(.total) == ["192 GiB", "17.0 MiB", "60,000 samples"] and
		(.[0].parts[2] | near(1 / 3)) and (.[1].parts[1] | near(16 / 17)) and (.[2].parts[1] | near(0.6))'
	on_both '.figures["Top processes, by share of loads"].bars[0].parts[0] | near(0.6)'
	on_both '.figures | .["Top processes, by share of loads"].bars[0].colours[0] ==
		.["Memory by type"].bars[0].colours[1]'
}

@test "shares over time show the change half-way" {
	on_both '.figures["Shares over time"].layers[1] | (.[0] | near(0.8)) and (.[1] | near(0.4))'
}

@test "the heat map shows that a quarter of the table's range is hot" {
	on_both '.figures["Heat map of the busiest mappings, by offset"].heights |
		(.[0] | near(0.25)) and (.[1] | near(1))'
	on_both '.figures["Heat map of physical addresses"].labels | index("0x20003fffff") != null'
}

@test "kernel growth is drawn with its units, and the plan's curve with its band" {
	on_both '.figures["Kernel memory growth"].labels | index("6 MiB") != null'
	json_is '[.figures[].bands] | add >= 1' "$BATS_FILE_TMPDIR/plan.json"
}

@test "the plan prints with all its figures" {
	browse --no-pdf-header-footer --print-to-pdf=plan.pdf "file://$BATS_FILE_TMPDIR/plan.html"
	pdftotext plan.pdf
	jq -r '.figures | keys[] | select(test("[a-z]"))' "$BATS_FILE_TMPDIR/plan.json" >titles
	(($(wc -l <titles) >= 7))
	while read -r title; do
		grep -qF "$title" plan.txt
	done <titles
	grep -qF '<script>' plan.txt
}

@test "the charts follow --time, and say what they are shares of" {
	run -0 "$MEMTYPE" report -i "$BATS_FILE_TMPDIR/host.data" --time 1030,1060 --format html
	[[ $output == *"60.0% in System RAM and 40.0% in Persistent Memory"* ]]
	"$BUILD/tools/tiered_host" timer.data timer 1 0 600
	run -0 "$MEMTYPE" report -i timer.data --format html
	[[ $output == *"Share of time"* && $output != *"hare of loads"* ]]
}
