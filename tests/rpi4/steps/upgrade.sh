/opt/stand-in 0
fly 100
take_log broken
attempt doctor auditctl --ellipsis-doctor
rm /etc/ellipsis/templates/broken.tpl
cp /etc/ellipsis/ellipsis.conf /tmp
echo '
ring_kb = lots' >>/etc/ellipsis/ellipsis.conf
attempt bad-setting /usr/libexec/ellipsis/start
cp /tmp/ellipsis.conf /etc/ellipsis
systemctl restart ellipsis

# The package tools are not what is being audited.
auditctl -D
auditctl -l >rules-before
attempt bench ellipsis-bench 100
auditctl -l >rules-after
dpkg-deb -R /var/cache/apt/archives/auditd_*.deb /tmp/auditd
sed -i 's/^Version: .*/&+later/' /tmp/auditd/DEBIAN/control
dpkg-deb -Znone -b /tmp/auditd /tmp/auditd.deb
dpkg -i ../new/*.deb
dpkg -i /tmp/auditd.deb
dpkg-query -W auditd ellipsis-tools >versions
attempt verify dpkg --verify auditd ellipsis-tools
take_log rest
rm rest.log
fly 400
take_log upgraded

auditctl -D
attempt sealer ellipsis-seal status
systemctl stop auditd
cp -r /var/log/ellipsis sealed
systemctl start auditd
auditctl -D
dpkg --purge $(dpkg-query -W -f '${Package}\n' '*ellipsis*' | grep -v '^ellipsis-tools$' | sort -u) 2>&1
attempt without-kernel ellipsis-boot status
rm /etc/ellipsis/templates/*.tpl
dpkg --purge ellipsis-tools
