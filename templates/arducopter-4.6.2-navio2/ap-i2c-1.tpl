# ArduCopter 4.6.2, the 32-bit navio2 build: one emulated flight, under complete-arm.rules.
# The barometer, at 100 Hz.
#
# Learned from 12,016 iterations of ap-i2c-1.
# histogram duration 98us..1018us 10327 31 67 15 4 4 8 10 9 7 1 12 28 10 3 0 0 1 2 5 1 1 6 3
# histogram period 9242us..10757us 13 6 19 26 15 28 39 50 37 36 28 68 8395 60 32 31 55 47 32 32 16 28 11 13
ellipsis-template 2
name ap-i2c-1
exe /usr/bin/arducopter
thread ap-i2c-1
arch arm
duration ..9.235ms
period 4.521ms..23.844ms

read-timerfd:    read file=timerfd descriptors=1 a2=8 exit=8
ioctl-i2c-1-707: ioctl file=/dev/i2c-1 a1=1799 exit=1..8 times=2
