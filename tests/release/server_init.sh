# shellcheck shell=bash
# As the guest's first process, turns it into a server with the files of a package, from /work/root.
# shellcheck source=tests/guest/systemd.bash
source "$TOP/tests/guest/systemd.bash"

mkdir -p /tmp/usr /etc/systemd/system /etc/default
cp -r /work/root/usr/{bin,lib} /tmp/usr
cat >/etc/systemd/system/shop.service <<-END
	[Service]
	ExecStart=$BUILD/workloads/hot_cold misplaced 600
	StandardOutput=file:/tmp/places
END
echo 'ARGS="--duration 2 --interval 30"' >/etc/default/memtype-export
become_server /tmp/usr "bash $TOP/tests/release/server_job.sh"
