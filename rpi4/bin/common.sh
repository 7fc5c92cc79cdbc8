# shellcheck shell=sh
# What the board's scripts share.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C

BOOT=/boot/firmware
[ -e $BOOT/config.txt ] || BOOT=/boot

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

need_root() {
	[ "$(id -u)" = 0 ] || die "run this as root"
}

need_boot_partition() {
	if findmnt --fstab /boot/firmware >/dev/null && ! findmnt /boot/firmware >/dev/null; then
		die "/boot/firmware is not mounted"
	fi
}

# replace NEW FILE: a power cut leaves one or the other.
replace() {
	cmp -s "$1" "$2" && return
	cp --no-preserve=mode "$1" "$2.new" || { rm -f "$2.new" && die "$2 cannot be written: is the disk full?"; }
	sync "$2.new"
	mv "$2.new" "$2"
}

# is_number VALUE LEAST MOST
is_number() {
	case $1 in '' | 0?* | *[!0-9]* | ??????????*) return 1 ;; esac
	[ "$1" -ge "$2" ] && [ "$1" -le "$3" ]
}

ellipsis_status() {
	auditctl --ellipsis-status | sed -n "s/^$1 //p"
}

# After an upgrade, the module that is still loaded may be one that cannot pack.
set_pack() {
	[ -z "$(ellipsis_status pack)" ] || auditctl --ellipsis-pack "$1"
}

audit_status() {
	auditctl -s | sed -n "s/^$1 //p"
}

# For a command that changes the settings for a while, and ends with restore_settings.
need_control() {
	need_root
	auditctl --ellipsis-status >/dev/null
	[ "$(ellipsis_status locked)" = 0 ] || die "audit is locked (-e 2) until the next boot"
	[ "$(audit_status pid)" != 0 ] || die "auditd is not running"
	exec 9>/run/ellipsis.lock
	flock -n 9 || die "a recording or a benchmark is already running"
	usual_mode=$(ellipsis_status mode) usual_pack=$(ellipsis_status pack)
	trap 'exit 130' INT TERM HUP
}

restore_settings() {
	auditctl --ellipsis-mode "$usual_mode"
	set_pack "$usual_pack"
}
