# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# The radio's 16 channels.
#
# Learned from 6,258 iterations of ap-rcin.
# histogram duration 90us..103us 187 297 0 460 0 2182 0 9 0 1353 0 35 0 165 0 36 1 0 34 0 8 0 32 5
# histogram period 10094us..20814us 294 50 11 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 106 3792 92
ellipsis-template 2
name ap-rcin
exe /usr/bin/arducopter
thread ap-rcin
arch arm
duration ..2.373ms
period 4.947ms..33.439ms

pread64-rcin-ch0:  pread64 file=/sys/kernel/rcio/rcin/ch0 a2=11 exit=1..11
pread64-rcin-ch1:  pread64 file=/sys/kernel/rcio/rcin/ch1 a2=11 exit=1..11
pread64-rcin-ch2:  pread64 file=/sys/kernel/rcio/rcin/ch2 a2=11 exit=1..11
pread64-rcin-ch3:  pread64 file=/sys/kernel/rcio/rcin/ch3 a2=11 exit=1..11
pread64-rcin-ch4:  pread64 file=/sys/kernel/rcio/rcin/ch4 a2=11 exit=1..11
pread64-rcin-ch5:  pread64 file=/sys/kernel/rcio/rcin/ch5 a2=11 exit=1..11
pread64-rcin-ch6:  pread64 file=/sys/kernel/rcio/rcin/ch6 a2=11 exit=1..11
pread64-rcin-ch7:  pread64 file=/sys/kernel/rcio/rcin/ch7 a2=11 exit=1..11
pread64-rcin-ch8:  pread64 file=/sys/kernel/rcio/rcin/ch8 a2=11 exit=1..11
pread64-rcin-ch9:  pread64 file=/sys/kernel/rcio/rcin/ch9 a2=11 exit=1..11
pread64-rcin-ch10: pread64 file=/sys/kernel/rcio/rcin/ch10 a2=11 exit=1..11
pread64-rcin-ch11: pread64 file=/sys/kernel/rcio/rcin/ch11 a2=11 exit=1..11
pread64-rcin-ch12: pread64 file=/sys/kernel/rcio/rcin/ch12 a2=11 exit=1..11
pread64-rcin-ch13: pread64 file=/sys/kernel/rcio/rcin/ch13 a2=11 exit=1..11
pread64-rcin-ch14: pread64 file=/sys/kernel/rcio/rcin/ch14 a2=11 exit=1..11
pread64-rcin-ch15: pread64 file=/sys/kernel/rcio/rcin/ch15 a2=11 exit=1..11
