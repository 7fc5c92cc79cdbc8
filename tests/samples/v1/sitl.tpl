# Learned from 12,677 iterations of arducopter.
# histogram duration 33us..60655us 93 0 0 0 0 1 0 1 0 3649 1142 346 482 110 172 46 19 1 0 1 0 21 209 8
# histogram period 1125us..131467us 6 2 0 0 1 0 0 0 5144 557 228 39 2 0 2 0 0 77 148 12 1 2 54 23
ellipsis-template 1
name arducopter
exe /opt/ardupilot/arducopter
thread arducopter
arch x86_64
duration ..91.083ms
period 462us..197.301ms

clock_nanosleep0: clock_nanosleep a0=0 a1=0 exit=0
    -> end write21 sendto20 write26 read22 recvfrom20
write21:          write a0=21 a2=1..1194 exit=-9 times=4..167  # in 6,206
    -> write21 end sendto20 read21 read22 write19 recvfrom20 openat
write26:          write a0=26 a2=4096 exit=4096 -> end  # in 95
sendto20:         sendto a0=20 a2=1..120 a3=64 exit=1..120 times=1..44 -> write21 recvfrom20  # in 500
read22:           read a0=22 a2=1 exit=-9  # in 238
openat:           openat a0=0xffffff9c times=1..32 full -> write22 openat sendto20  # in 239
write22:          write a0=22 a2=1 exit=1 times=145..639 -> write22 openat read24  # in 238
read24:           read a0=24 a2=1 exit=-9 -> write21  # in 238
read21:           read a0=21 a2=10000 exit=290|426 -> write21  # in 238
recvfrom20:       recvfrom a0=20 a2=10000 a3=64 exit=1..82 times=1..3 -> write21  # in 65
write19:          write a0=19 a2=8 exit=8 times=2..6 -> write21 sendto20  # in 3
