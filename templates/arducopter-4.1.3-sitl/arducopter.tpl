# ArduCopter 4.1.3, SITL on x86-64: one emulated flight, under paper-x86_64.rules.
# Two threads have this name. One flies and simulates, and the other writes the flight log.
#
# Descriptor 18 sends the simulated state to 127.0.0.1:5503, 19 is the parameter file, 21 the
# MAVLink connection, 24 to 27 pipes of simulated serial devices, and 29 the flight log.
# SITL really does make the calls that fail with -9, which is EBADF.
#
# Learned from 9,241 iterations of arducopter.
# histogram duration 27us..49544us 386 4 1 0 0 0 1 0 0 1 0 88 1210 1986 4182 933 27 16 1 0 1 0 366 38
# histogram period 6619us..133351us 5283 2959 162 26 10 3 0 0 0 2 0 0 0 73 314 10 8 0 0 0 10 191 152 24
ellipsis-template 1
name arducopter
exe /usr/bin/arducopter
thread arducopter
arch x86_64
duration ..74.416ms
period 3.209ms..200.127ms

start -> sendto18 write29
sendto18:   sendto a0=18 a2=408 a3=0 exit=-111|408 times=4..99
    -> write24 read25 sendto21 recvfrom21
write24:    write a0=24 a2=1..1970 exit=-9 times=5..140
    -> sendto18 write24 end read24 read25 write19 sendto21 recvfrom21 openat
write29:    write a0=29 a2=4096 exit=4096 -> end  # in 393
read25:     read a0=25 a2=1 exit=-9  # in 404
openat:     openat a0=0xffffff9c times=1..32 full -> write25 openat sendto18  # in 405
write25:    write a0=25 a2=1 exit=1 times=145..639 -> write25 openat read27  # in 404
read27:     read a0=27 a2=1 exit=-9 -> write24  # in 404
read24:     read a0=24 a2=10000 exit=290|426 -> sendto18  # in 404
sendto21:   sendto a0=21 a2=1..1992 a3=64 exit=1..1992 times=1..6 -> write24 recvfrom21  # in 198
recvfrom21: recvfrom a0=21 a2=10000 a3=64 exit=0..172 times=1..3 -> write24 close  # in 92
write19:    write a0=19 a2=8 exit=8 times=2..8 -> sendto18 write24  # in 4
close:      close a0=21 exit=0 full  # in 1
write1:     write a0=1 a2=1..70 exit=1..70 -> write24  # in 1
