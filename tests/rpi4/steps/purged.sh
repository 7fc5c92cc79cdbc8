inventory >inventory
attempt ours auditctl --ellipsis-status
auditctl -l >rules
ps -o args= -C auditd >auditd
