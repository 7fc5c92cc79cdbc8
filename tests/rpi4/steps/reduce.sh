sleep 3
auditctl --ellipsis-flush
attempt status auditctl --ellipsis-status
attempt doctor auditctl --ellipsis-doctor
attempt keep ellipsis-boot keep --yes
attempt keep-again ellipsis-boot keep --yes
attempt custom cat /etc/default/raspi-firmware-custom
ps -o comm=,cls=,ni=,rtprio= -C auditd,kauditd,ellipsis >helpers
# So that events are held at the shutdown.
sleep 1
