# ArduCopter 4.1.3, the 32-bit navio2 build: emulated, disarmed, under paper-arm64.rules.
# The radio: every 20 ms it reads /sys/kernel/rcio/rcin/ch0 to ch15.
#
# Learned from 1,128 iterations of ap-rcin.
# histogram duration 409us..431us 10 100 312 533 72 5 10 24 39 12 0 0 0 0 1 0 0 0 0 1 2 2 2 2
# histogram period 19920us..20078us 3 12 10 2 0 0 0 0 0 0 62 30 916 64 0 0 0 0 0 0 0 4 19 3
ellipsis-template 1
name ap-rcin
exe /usr/bin/arducopter
thread ap-rcin
arch arm
duration ..747us
period 9.86ms..30.217ms

ch0:  pread64 a0=17 a2=11 exit=5
ch1:  pread64 a0=18 a2=11 exit=5
ch2:  pread64 a0=19 a2=11 exit=5
ch3:  pread64 a0=20 a2=11 exit=5
ch4:  pread64 a0=21 a2=11 exit=5
ch5:  pread64 a0=22 a2=11 exit=5
ch6:  pread64 a0=23 a2=11 exit=5
ch7:  pread64 a0=24 a2=11 exit=5
ch8:  pread64 a0=25 a2=11 exit=5
ch9:  pread64 a0=26 a2=11 exit=5
ch10: pread64 a0=27 a2=11 exit=5
ch11: pread64 a0=28 a2=11 exit=5
ch12: pread64 a0=29 a2=11 exit=5
ch13: pread64 a0=30 a2=11 exit=5
ch14: pread64 a0=31 a2=11 exit=5
ch15: pread64 a0=32 a2=11 exit=5
