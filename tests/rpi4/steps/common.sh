# Comes before each step. A step that fails, fails the tests.
set -eux
cd /exchange/out
uname -r >release
cat /proc/cmdline >cmdline

# attempt NAME COMMAND...: keeps its output and its status, whatever they are.
attempt() {
	name=$1 status=0
	shift
	"$@" >"$name.said" 2>&1 || status=$?
	echo "status $status" >>"$name.said"
}

# Moves the log out, once auditd has written all that came before.
take_log() {
	auditctl --ellipsis-flush || true
	auditctl -m "taking-$1"
	until tail -n 3000 /var/log/audit/audit.log | grep -q "text=taking-$1"; do sleep 0.5; done
	auditctl -A never,task
	ls -r /var/log/audit/audit.log* | xargs cat >"$1.log"
	rm -f /var/log/audit/audit.log.*
	: >/var/log/audit/audit.log
	auditctl -d never,task
}

# All that the packages could leave behind, outside the boot partition.
inventory() {
	find /etc /usr -xdev \( -type l -o -type d \) -printf '%p %l\n' | sort
	find /etc -xdev -type f ! -name ld.so.cache ! -name '*.prev' | sort | xargs md5sum
	find /usr -xdev -type f | sort
	md5sum /sbin/auditctl
	dpkg-divert --list
}

fly() {
	/opt/stand-in "$1" &
	/opt/stand-in-32 "$1"
	wait
}
