cp ../stand-in ../stand-in-32 /opt
if grep -q raspi-firmware /boot/firmware/config.txt; then
	echo 'gpu_mem=16' >/etc/default/raspi-firmware-custom
else
	# Raspberry Pi's own kernel has this device.
	echo 'f /dev/vcio' >/etc/tmpfiles.d/vcio.conf
	touch /dev/vcio
fi
cat >/etc/systemd/system/autopilot@.service <<END
[Service]
ExecStartPre=flock /run/board /opt/%i 0
ExecStart=/opt/%i 1000000
[Install]
WantedBy=multi-user.target
END
mkdir /etc/systemd/system/autopilot@stand-in-32.service.d
cat >/etc/systemd/system/autopilot@stand-in-32.service.d/never-stop.conf <<END
[Unit]
DefaultDependencies=no
After=basic.target
[Service]
Slice=system.slice
END
inventory >inventory

dpkg -i ../old/*.deb
md5sum /boot/firmware/*.txt >sums
attempt unconfirmed ellipsis-boot try --navio2
attempt misspelt ellipsis-boot try --tuned
attempt early-keep ellipsis-boot keep --yes
md5sum -c sums
test ! -e /boot/firmware/ellipsis
attempt first-try ellipsis-boot try --yes
attempt second-try ellipsis-boot try --yes
ellipsis-seal init >board.pub
attempt stock-status auditctl -s
attempt stock-version auditctl -v
