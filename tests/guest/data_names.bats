load ../helpers

@test "page cache that read() copies from is named by its file" {
	json_is '.events[0].rows[0] | .data == "/tmp/cached" and .data_kind == "page cache" and .share > 0.5' cached.data.json
	json_is '.events[0].rows[0].mapping == "/tmp/cached"' cached.mapping.json
}

@test "so is a file on fsdax" {
	json_is '.events[0].rows[0] | .data == "/mnt/pmem/direct" and .type == "Persistent Memory" and .share > 0.5' direct.data.json
}
