# The emulated boards make do without an initramfs of Debian's too.
rm /etc/kernel/*/tiny-initramfs
ln -sf /bin/true /usr/sbin/update-tirfs
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
printf 'force-unsafe-io\npath-exclude=*/modules/*/kernel/*.ko*\n' >/etc/dpkg/dpkg.cfg.d/quick
find /usr/lib/modules -name '*.ko*' -delete
echo 'APT::Sandbox::User root;' >/etc/apt/apt.conf.d/quick
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
dpkg --configure -a
dpkg -i $(ls ../archive/*.deb | grep -v /auditd_)
u-boot-update

# look NAME: which kernels have the module, and how each would be booted.
look() {
	for kernel in $(ls /lib/modules); do
		modinfo -k "$kernel" -F vermagic ellipsis || true
	done >"$1.modules"
	grep '^\s*append' /boot/extlinux/extlinux.conf >"$1.extlinux"
	cat /etc/default/grub.d/*.cfg | sed '$a echo "$GRUB_CMDLINE_LINUX"' | sh >"$1.grub"
}

inventory >inventory-before
apt-get install --yes ../archive/auditd_*.deb ../ours/*.deb
look installed
for machine in arm aarch64 i386 x86_64; do ausyscall $machine --dump >$machine.syscalls; done
attempt stock-version auditctl -v
attempt sealer ellipsis-seal init --root "$(mktemp -d)"

# configure NAME VERSION: the last step of an upgrade from that version.
configure() {
	attempt "$1" env DPKG_MAINTSCRIPT_PACKAGE=ellipsis-tools DPKG_MAINTSCRIPT_NAME=postinst \
		/var/lib/dpkg/info/ellipsis-tools.postinst configure "$2"
}

cp /etc/ellipsis/audit.rules audit.rules
configure no-templates 0.1.0+1~deb11
touch /etc/ellipsis/templates/mine.tpl
configure own-templates 0.1.0+1~deb11
configure complete-before 0.1.0+2~deb11
cp /usr/share/ellipsis/paper.rules /etc/ellipsis/audit.rules
configure own-rules 0.1.0
cp audit.rules /etc/ellipsis
rm /etc/ellipsis/templates/mine.tpl

apt-get install --yes ../kernel/*.deb
look upgraded

dkms remove -k "$(ls /lib/modules | grep -e -rt-)" "ellipsis/$(dpkg-query -W -f '${Version}' ellipsis-dkms)"
sed -i '1i #error this kernel is too new' /usr/src/ellipsis-*/kmod/*.c
attempt unbuilt dpkg -i ../kernel/linux-image-[0-9]*.deb
look unbuilt

apt-get remove --yes ellipsis-dkms ellipsis-seal ellipsis-tools
look removed
dpkg --purge ellipsis-dkms ellipsis-seal ellipsis-tools auditd $(ls ../kernel | sed 's/_.*//')
inventory >inventory-after
