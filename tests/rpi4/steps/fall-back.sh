/opt/stand-in 0
fly 100
take_log flight
attempt doctor auditctl --ellipsis-doctor
cp ../templates/*.tpl /etc/ellipsis/templates
systemctl enable autopilot@stand-in autopilot@stand-in-32
printf '\357\273\277# As Notepad saves it\r\n\r\nMAX_AGE = 60000\r\nMode=Exact' >/etc/ellipsis/ellipsis.conf
ellipsis-boot try --tune --navio2 --yes
