attempt idle-doctor auditctl --ellipsis-doctor
take_log boot
systemctl start autopilot@stand-in autopilot@stand-in-32
sleep 1
attempt record ellipsis-record profile.log.gz 3
attempt record-again ellipsis-record profile.log.gz 3
attempt status auditctl --ellipsis-status
systemctl stop autopilot@stand-in autopilot@stand-in-32
take_log rest
rm rest.log
