# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# Telemetry, to a ground station on UDP.
#
# Learned from 2,080 iterations of ap-uart.
# histogram duration 6us..143us 177 248 1 8 0 0 78 17 3 1 3 106 27 4 156 14 19 2 0 0 0 0 1 757
# histogram period 9193us..200264us 742 12 0 0 0 1 82 0 0 3 0 75 0 6 77 78 0 4 9 84 140 0 79 73
ellipsis-template 2
name ap-uart
exe /usr/bin/arducopter
thread ap-uart
arch arm
duration ..2.673ms

start -> send-udp recvfrom-udp
send-udp:     send file=udp descriptors=1 a2=1..512 a3=16384 exit=-111|-11|1..512 times=1..60
    -> send-udp end recvfrom-udp
recvfrom-udp: recvfrom file=udp descriptors=1 a2=1..32764 a3=64 exit=-111|-11|1..32764 addr=* times=1..16  # in 736
