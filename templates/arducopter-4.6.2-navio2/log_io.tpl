# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# ArduPilot's own flight log.
#
# Learned from 336 iterations of log_io.
# histogram duration 10us..33us 48 194 0 7 0 30 15 0 3 0 18 3 0 1 0 0 0 0 0 0 0 2 2 5
# histogram period 199289us..300509us 203 0 9 9 1 10 7 0 0 0 5 4 0 25 4 2 2 0 0 13 5 9 7 13
ellipsis-template 2
name log_io
exe /usr/bin/arducopter
thread log_io
arch arm
duration ..376.848ms

write-logs-BIN: write file=/var/lib/ardupilot/logs/*.BIN a2=1..16384 exit=1..16384 times=1..16
