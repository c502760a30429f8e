# The pages, as Chromium lays them out. tests/tools/tiered_host.c has the right values.
load ../helpers

browse() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update
		--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$BATS_FILE_TMPDIR/profile")
	[[ $(id -u) != 0 ]] || flags+=(--no-sandbox)
	HOME=$BATS_FILE_TMPDIR timeout 120 chromium "${flags[@]}" "$@" 2>>"$BATS_FILE_TMPDIR/chromium.log" 3>&-
}

# probe PAGE WIDTH [FLAG]. The copy lacks the policy against scripts, so only escaping can stop one.
# It is in a frame, because a window cannot be as narrow as a phone.
probe() {
	{
		grep -av 'Content-Security-Policy' "$1"
		printf '<script>%s</script>' "$(<"$TOP/tests/page_probe.js")"
	} >probed.html
	cat >frame.html <<-END
		<script>onmessage = (event) => document.body.textContent = "\nPROBE " + event.data + "\n"</script>
		<iframe src="probed.html" width="$2" height="900"></iframe>
	END
	browse --hide-scrollbars --virtual-time-budget=5000 "${@:3}" --dump-dom "file://$PWD/frame.html" |
		sed -n 's/^PROBE //p' | base64 -d
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$BUILD/tools/tiered_host" host.data pebs 1 0
	"$MEMTYPE" report -i host.data --by process,mapping --format html >report.html
	"$BUILD/tools/sized_recording" shop.data swap=8192 target=/shop.slice service=/shop.slice/store.service \
		even_from=8 even_until=12 service=/shop.slice/batch.service heap=4096
	"$MEMTYPE" plan -i shop.data --slow-tier zswap --format html >plan.html
	"$BUILD/tools/server_recording" server.data
	"$MEMTYPE" plan -i server.data --format html >names.html
	"$BUILD/tools/crowded_page" >crowded.html
	probe report.html 1280 --blink-settings=preferredColorScheme=0 >report.json
	probe report.html 390 >light.json
	probe plan.html 390 >plan.json
	probe names.html 390 >names.json
	probe crowded.html 390 >phone.json
	probe crowded.html 1280 >desk.json
}

on_report() {
	json_is "def near(wanted): . - wanted | fabs < 0.02; $1" "$BATS_FILE_TMPDIR/report.json"
}

# on_both FILTER: it is true of the report and of the plan.
on_both() {
	on_report "$1"
	json_is "$1" "$BATS_FILE_TMPDIR/plan.json"
}

@test "a process named <script>, and a file named as markup, stay text" {
	on_both '.foreign == 0 and .title != "1"'
	json_is '.text | contains("<script>")' "$BATS_FILE_TMPDIR/names.json"
	json_is '.foreign == 0' "$BATS_FILE_TMPDIR/names.json"
	on_report '.figures["Top processes, by share of loads"].bars | map(.name) == ["db", "<script>"]'
	on_report '.figures["Top mappings, by share of loads"].bars[1].name |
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

@test "nothing overflows, collides or is too small to read, on a wide or a narrow screen" {
	local page
	for page in "$BATS_FILE_TMPDIR"/{report,light,plan,names,phone,desk}.json; do
		json_is '(.overflows | not) and .misplaced == [] and .brokenLinks == 0 and .smallest >= 11' "$page"
	done
}

@test "a phone loses spare columns alone, and rows are stacked where they do not fit" {
	json_is '.width == 390 and .stacked == [false, true] and (.text | contains("121 MiB") and (contains("spare") | not))' \
		"$BATS_FILE_TMPDIR/phone.json"
	json_is '.stacked == [false, true] and (.text | contains("spare words"))' "$BATS_FILE_TMPDIR/desk.json"
}

@test "dark mode is followed, and text and heat stand out in both modes" {
	json_is '.paper < 0.02' "$BATS_FILE_TMPDIR/report.json"
	json_is '.paper == 1' "$BATS_FILE_TMPDIR/plan.json"
	on_both '.contrast >= 4.5'
	on_report '.heatContrasts | length == 8 and . == sort and .[0] > 1.3'
	json_is '.heatContrasts | length == 8 and . == sort and .[0] > 1.3' "$BATS_FILE_TMPDIR/light.json"
}

@test "warnings lead, then the headlines; what is verbose is folded" {
	json_is '.text | test("The warning.*64 GiB.*The decision.*Many columns\\s+Method"; "m") and
		(contains("small print") | not)' "$BATS_FILE_TMPDIR/desk.json"
}

@test "a mark is where its values are" {
	json_is '.figures.Sizes.dots | map(map(. * 100 | round)) == [[50, 40]]' "$BATS_FILE_TMPDIR/phone.json"
}

@test "paper has what is folded, and every cell" {
	browse --no-pdf-header-footer --print-to-pdf=crowded.pdf "file://$BATS_FILE_TMPDIR/crowded.html"
	pdftotext crowded.pdf
	grep -q 'The small print' crowded.txt
	# Overflow makes Chromium shrink the page. The title is 22 px, which is over 16 points.
	pdftotext -bbox crowded.pdf - | awk -F'"' '/>Plan</ { full = $8 - $4 > 16 } END { exit !full }'
	[[ $(grep -o 'spare words' crowded.txt | wc -l) == 32 ]]
	[[ $(grep -oE '[1-6][0-9]{2} MiB' crowded.txt | sort -u | grep -cE '^.[13579]5') == 30 ]]
}

@test "the pages open with a summary" {
	json_is '.summary | startswith("The sampled loads were 40.0% in System RAM and 60.0% in Persistent Memory.")' \
		"$BATS_FILE_TMPDIR/report.json"
	json_is '.summary | test("^[0-9.]+ [MG]iB of DRAM can be saved: 2 services")' "$BATS_FILE_TMPDIR/plan.json"
	json_is '.text | test("Memory plan for the services on synthetic, 2026-01-01.*Install.*Keep in DRAM.*Slower by.*likely"; "m")' \
		"$BATS_FILE_TMPDIR/plan.json"
}

@test "bars are as long as their shares, and a type keeps its colour" {
	on_report '.figures["Memory by type"].bars |
		map(.total) == ["192 GiB", "17.0 MiB", "60,000 samples"] and
		(.[0].parts[2] | near(1 / 3)) and (.[1].parts[1] | near(16 / 17)) and (.[2].parts[1] | near(0.6))'
	on_report '.figures["Top processes, by share of loads"].bars[0].parts[0] | near(0.6)'
	on_report '.figures | .["Top processes, by share of loads"].bars[0].colours[0] ==
		.["Memory by type"].bars[0].colours[1]'
}

@test "shares over time show the change half-way" {
	on_report '.figures["Shares over time"].layers[1] | (.[0] | near(0.8)) and (.[1] | near(0.4))'
}

@test "the heat map shows that a quarter of the table's range is hot" {
	on_report '.figures["Heat map of the busiest mappings, by offset"].heights |
		(.[0] | near(0.25)) and (.[1] | near(1))'
	on_report '.figures["Heat map of physical addresses"].labels |
		index("0x2000000000 up to 0x20003fffff, 128 KiB a row") != null'
}

# A row of persistent memory covers four times the bytes of one of RAM.
@test "the colours of the physical heat map add up to the table's shares" {
	on_report '.figures["Heat map of physical addresses"] | (.labels | index("Persistent Memory: 60.0%") != null) and
		(.shares | (.[1] / add | near(0.6)) and add > 0.9 and add < 1.1)'
}

@test "kernel growth is drawn with its units, and the plan's curve with its band" {
	on_report '.figures["Kernel memory growth"].labels | index("6 MiB") != null'
	json_is '[.figures[].bands] | add >= 1' "$BATS_FILE_TMPDIR/plan.json"
}

@test "the plan prints with all its figures" {
	browse --no-pdf-header-footer --print-to-pdf=plan.pdf "file://$BATS_FILE_TMPDIR/plan.html"
	pdftotext plan.pdf
	for words in 'DRAM can be saved' MemoryHigh= 'Percent slower' 'DRAM needed' 'What this rests on' Headroom; do
		grep -qF "$words" plan.txt
	done
}

@test "the charts follow --time, and say what they are shares of" {
	run -0 "$MEMTYPE" report -i "$BATS_FILE_TMPDIR/host.data" --time 1030,1060 --format html
	[[ $output == *"60.0% in System RAM and 40.0% in Persistent Memory"* ]]
	"$BUILD/tools/tiered_host" timer.data timer 1 0 600
	run -0 "$MEMTYPE" report -i timer.data --format html
	[[ $output == *"Share of time"* && $output != *"hare of loads"* ]]
}

@test "with no snapshot in --time, the charts show the last one before it, as the tables do" {
	run -0 "$MEMTYPE" report -i "$BATS_FILE_TMPDIR/host.data" --time 1032,1038 --format html
	[[ $output == *"what the target held at its last snapshot, 30.0 s in."* ]]
	[[ $output == *"The target held "* && $output != *"has no snapshot"* ]]
}
