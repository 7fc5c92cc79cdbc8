# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# The parameters' file, and the terrain's.
#
# Learned from 35 iterations of ap-io.
ellipsis-template 2
name ap-io
exe /usr/bin/arducopter
thread ap-io
arch arm

start -> _llseek-ArduCopter-stg _llseek-terrain-N40W-DAT
_llseek-ArduCopter-stg:   _llseek file=/var/lib/ardupilot/ArduCopter.stg a1=0
write-ArduCopter-stg:     write file=/var/lib/ardupilot/ArduCopter.stg a2=1..2048 exit=1..2048 times=1..16
    -> end mkdir write-ArduCopter-stg
_llseek-terrain-N40W-DAT: _llseek file=/var/lib/ardupilot/terrain/N40W*.DAT a1=0  # in 9
read-terrain-N40W-DAT:    read file=/var/lib/ardupilot/terrain/N40W*.DAT a2=2048 exit=0 times=1..16  # in 9
    -> end read-terrain-N40W-DAT
mkdir:                    mkdir full  # in 1
openat-terrain-N40W-DAT:  openat file=/var/lib/ardupilot/terrain/N40W*.DAT a0=0xffffff9c a2=524354 full  # in 1
    -> _llseek-terrain-N40W-DAT
