# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# Telemetry, with -A udp:127.0.0.1:14550 and no ground station: -111 is ECONNREFUSED.
#
# Learned from 32 iterations of ap-uart.
# histogram duration 69us..93us 3 1 0 0 3 0 0 0 1 1 0 7 8 0 0 2 3 1 0 0 0 1 0 1
# histogram period 9998us..1000002us 1 0 0 0 0 1 0 0 2 1 2 0 0 0 0 0 2 1 0 0 1 0 1 19
ellipsis-template 1
name ap-uart
exe /usr/bin/arducopter
thread ap-uart
arch arm
duration ..240us
period 4.899ms..1.500103s

send:    send a0=33 a2=1..190 a3=0 exit=-111|1..190 times=1..3 -> receive send end
receive: recvfrom a0=33 a2=8191 a3=64 exit=-111
